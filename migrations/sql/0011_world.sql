-- Where each avatar stands. One row, so one zone, whatever crashes when.

CREATE TABLE lamina.avatars (
    player_id bigint PRIMARY KEY REFERENCES lamina.players ON DELETE CASCADE,
    zone      text NOT NULL,
    x         float8 NOT NULL,
    y         float8 NOT NULL
) WITH (fillfactor = 70);

CREATE FUNCTION lamina.find_avatar(p_player_id bigint) RETURNS TABLE (zone text, x float8, y float8)
LANGUAGE sql STABLE AS $$
    SELECT zone, x, y FROM lamina.avatars WHERE player_id = p_player_id
$$;

COMMENT ON FUNCTION lamina.find_avatar IS 'Returns where a player''s avatar last stood, if it has been in the world.';

CREATE FUNCTION lamina.save_avatar(p_player_id bigint, p_zone text, p_x float8, p_y float8) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO lamina.avatars VALUES (p_player_id, p_zone, p_x, p_y)
    ON CONFLICT (player_id) DO UPDATE SET zone = excluded.zone, x = excluded.x, y = excluded.y;
END $$;

COMMENT ON FUNCTION lamina.save_avatar IS 'Stores where a player''s avatar stands.';
