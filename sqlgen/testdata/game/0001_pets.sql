CREATE TABLE pets (owner bigint REFERENCES lamina.players);
CREATE FUNCTION adopt(owner bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lamina.lock_player(owner);
    RAISE EXCEPTION 'NO_ROOM';
END $$;
