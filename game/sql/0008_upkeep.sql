-- Indexes for the pruning of old rows, and running totals of the ledger.

CREATE INDEX ON game.trades (expires);
CREATE INDEX ON game.paid_pearls (paid_at);

-- The sum of the ledger's entries up to ledger_mark.summed, for each holding. The ledger
-- is append-only, so an audit has to read only the entries after that.
CREATE TABLE game.ledger_totals (
    player_id bigint,
    item      text,
    count     bigint NOT NULL,
    PRIMARY KEY (player_id, item)
) WITH (fillfactor = 70);

-- Entries do not commit in the order of their ids. So the entries up to goal are summed only after
-- every transaction that was writing to the ledger when the goal was set has ended.
CREATE TABLE game.ledger_mark (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    summed   bigint NOT NULL DEFAULT 0,
    goal     bigint NOT NULL DEFAULT 0,
    writers  text[] NOT NULL DEFAULT '{}'
);

INSERT INTO game.ledger_mark DEFAULT VALUES;
