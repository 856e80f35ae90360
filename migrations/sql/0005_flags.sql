-- Feature flags, which operators set and game code reads.

CREATE TABLE lamina.flags (
    name  text PRIMARY KEY,
    value jsonb NOT NULL
);

CREATE FUNCTION lamina.all_flags() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_object_agg(name, value), '{}')::text FROM lamina.flags
$$;

COMMENT ON FUNCTION lamina.all_flags IS 'Returns every flag, as one JSON object.';

CREATE FUNCTION lamina.set_flag(p_name text, p_value text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM lamina.flags WHERE name = p_name;
    IF p_value = 'null' THEN
        RETURN;
    ELSIF (SELECT count(*) FROM lamina.flags) >= 10000 THEN
        RAISE EXCEPTION 'BAD_REQUEST: there can be at most 10,000 flags';
    END IF;
    INSERT INTO lamina.flags VALUES (p_name, p_value::jsonb) ON CONFLICT (name) DO UPDATE SET value = excluded.value;
END $$;

COMMENT ON FUNCTION lamina.set_flag IS 'Sets a flag to a JSON value; null removes it.';
