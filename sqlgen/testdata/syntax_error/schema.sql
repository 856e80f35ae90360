-- Größe, 경험치: a position counts characters.
CREATE TABLE 경험치경험치경험치경험치경험치 (
    a text,
    b text,,
    c text
);
