CREATE TEMPORARY TABLE seed ON COMMIT DROP AS SELECT '{{1,2},{3,4}}'::integer[] AS cells;
CREATE TABLE grid AS TABLE seed;
{{ template "shared/size.sql" . }}

---- create above / drop below ----

DROP FUNCTION size;
