CREATE FUNCTION size() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM grid';
