\restrict k3y
SET transaction_timeout = 0;
SET a_setting_of_a_later_version = 0;
SET check_function_bodies = false;
SELECT pg_catalog.set_config('search_path', '', false);
CREATE DATABASE shop WITH LOCALE = 'xx_XX';
SELECT 'CREATE DATABASE other' WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'other')\gexec
\connect shop
CREATE SCHEMA public;
CREATE SCHEMA shop AUTHORIZATION shop_owner;
CREATE EXTENSION IF NOT EXISTS not_installed WITH SCHEMA public;
COMMENT ON EXTENSION not_installed IS 'x';
SET SESSION AUTHORIZATION 'shop_owner';
CREATE FUNCTION shop.stock() RETURNS SETOF text LANGUAGE sql AS 'SELECT name FROM shop.items';
ALTER FUNCTION shop.stock() OWNER TO "Shop Owner";
CREATE TABLE shop.items (name text);
COPY shop.items (name) FROM stdin;
it's; $$ not SQL
\N
\.
CREATE POLICY own ON shop.items TO shopper, "shop keeper" USING (true);
GRANT ALL ON FUNCTION shop.stock() TO nobody_here;
ALTER DEFAULT PRIVILEGES FOR ROLE admin GRANT ALL ON TABLES TO shopper;
\unrestrict k3y
