-- Accounts, and who owns each of them now.

CREATE SCHEMA IF NOT EXISTS lamina;

CREATE TABLE lamina.players (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL,
    -- The name without regard to case or Unicode form. The server derives it.
    name_key      text COLLATE "C" NOT NULL UNIQUE,
    password_hash text,
    device_hash   bytea,
    created_at    timestamptz NOT NULL DEFAULT now()
);

-- One row for each player. Whoever changes epoch holds lamina.lock_player.
CREATE TABLE lamina.logins (
    player_id      bigint PRIMARY KEY REFERENCES lamina.players ON DELETE CASCADE,
    -- Raised each time that a server takes the player.
    epoch          bigint NOT NULL DEFAULT 0,
    -- The epoch at the last LOGIN; a resume keeps it.
    login          bigint NOT NULL DEFAULT 0,
    -- The owner, or NULL once it has let go.
    server_id      text,
    -- Receipts of this login up to this seq are gone, so those requests may not run.
    pruned_seq     bigint NOT NULL DEFAULT -1,
    -- SHA-256 of the resume token, and of the one before, which a client still
    -- holds if it missed the answer to its last RESUME.
    token_hash     bytea,
    previous_hash  bytea,
    token_expires  timestamptz,
    banned_until   timestamptz,
    ban_reason     text
) WITH (fillfactor = 70);

CREATE FUNCTION lamina.lock_player(player_id bigint) RETURNS void
LANGUAGE sql AS $$ SELECT pg_advisory_xact_lock(player_id) $$;

COMMENT ON FUNCTION lamina.lock_player IS
'Waits for every other transaction that writes for the player, and keeps them out until this one ends.';
