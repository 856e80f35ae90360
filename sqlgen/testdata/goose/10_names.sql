-- +goose NO TRANSACTION
-- +goose Up
ALTER TABLE players ADD name text;
CREATE INDEX CONCURRENTLY ON players (name);
DROP FUNCTION old;
CREATE FUNCTION everyone() RETURNS SETOF players LANGUAGE sql AS 'TABLE players';
-- +goose Down
DROP FUNCTION everyone;
