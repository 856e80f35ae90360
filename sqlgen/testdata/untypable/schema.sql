CREATE FUNCTION first_of(list anyarray) RETURNS anyelement LANGUAGE sql AS 'SELECT list[1]';
CREATE FUNCTION loose() RETURNS SETOF record LANGUAGE sql AS 'SELECT 1, 2';
CREATE TABLE shapes (boxes box[]);
CREATE FUNCTION shapes() RETURNS SETOF shapes LANGUAGE sql AS 'TABLE shapes';
CREATE PROCEDURE words(INOUT pages tsvector[]) LANGUAGE plpgsql AS 'BEGIN END';
CREATE FUNCTION twin(a integer) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION twin(a integer, b integer DEFAULT 0) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION fine(id bigint) RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION fine IS '@nullable idd
@raises not_a_code';
