SET search_path = game, public;
CREATE TABLE guilds (id bigint PRIMARY KEY);
CREATE FUNCTION rank_of(p_id bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rank members.rank%TYPE;
BEGIN
    RETURN rank;
END $$;
CREATE FUNCTION members_of(in_guild bigint) RETURNS SETOF members LANGUAGE sql AS 'TABLE members';
