-- +goose Up
CREATE TABLE players (id bigint PRIMARY KEY);
-- +goose StatementBegin
CREATE FUNCTION old() RETURNS void LANGUAGE plpgsql AS $$ BEGIN END; $$;
-- +goose StatementEnd

-- +goose Down
DROP TABLE players;
