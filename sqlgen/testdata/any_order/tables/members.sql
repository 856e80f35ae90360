BEGIN;
CREATE TABLE public.audit (note text);
CREATE TABLE game.members (guild_id bigint NOT NULL REFERENCES game.guilds, rank text);
COMMIT;
CREATE FUNCTION rank_of() RETURNS text LANGUAGE sql AS $$ SELECT 'in public' $$;
