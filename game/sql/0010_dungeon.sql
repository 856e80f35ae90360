-- Who has been paid for which boss. It is a record for audits, and has no key: the framework's rewards pay once.

CREATE TABLE game.boss_prizes (
    boss      bigint NOT NULL,
    player_id bigint NOT NULL,
    paid_at   timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX ON game.boss_prizes (paid_at);
