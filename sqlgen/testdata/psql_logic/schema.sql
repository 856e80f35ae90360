\if :seed
SELECT 1;
\endif
