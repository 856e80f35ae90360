CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('happy', 'so-so', 'NULL', '');
COMMENT ON TYPE mood IS 'How a player feels.';
CREATE DOMAIN gold AS bigint CHECK (VALUE >= 0);
CREATE DOMAIN tag AS varchar(3);
CREATE DOMAIN birthday AS date;
CREATE DOMAIN vector AS integer[];
CREATE TYPE float_range AS RANGE (subtype = float8);
CREATE TYPE text_range AS RANGE (subtype = text);

CREATE TYPE item AS (id gold, label text, mood mood, icon bytea);
CREATE TYPE bag AS (best item, items item[], note text, at timestamptz, weight numeric, open boolean);
COMMENT ON TYPE bag IS 'What a player carries.
    @nullable note';
CREATE TYPE document AS (body jsonb, pages vector[]);

CREATE TABLE players (
    id       bigint PRIMARY KEY,
    name     text NOT NULL,
    gold     gold NOT NULL DEFAULT 100,
    nickname text
);
COMMENT ON COLUMN players.name IS 'As others see it.';
INSERT INTO players (id, name) VALUES (1, 'Ann');
