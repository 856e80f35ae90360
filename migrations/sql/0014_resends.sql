-- What a server needs to rerun a request that another server ran before it crashed.

CREATE FUNCTION lamina.stored_requests(p_player_id bigint, p_login bigint, p_from_seq bigint)
RETURNS TABLE (seq bigint, request bytea) LANGUAGE sql STABLE AS $$
    SELECT DISTINCT ON (r.seq) r.seq, coalesce(r.request, '') FROM lamina.receipts r
    WHERE r.player_id = p_player_id AND r.login = p_login AND r.seq >= p_from_seq
    ORDER BY r.seq
$$;

COMMENT ON FUNCTION lamina.stored_requests IS
'Returns the digests of a login''s requests that have a receipt, from a seq on. A receipt of an earlier release has none.';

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
