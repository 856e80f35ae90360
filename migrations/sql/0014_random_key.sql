-- The secret from which a request's random numbers are made. Every server has the same
-- one, so a request that is resent after a crash draws the numbers of its first run.

CREATE TABLE lamina.random_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    key      bytea NOT NULL
);

INSERT INTO lamina.random_key (key) VALUES (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()));

CREATE FUNCTION lamina.read_random_key() RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT key FROM lamina.random_key
$$;

COMMENT ON FUNCTION lamina.read_random_key IS 'Returns the secret from which requests draw their random numbers.';
