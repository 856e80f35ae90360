-- The shop's prices are in data/items.csv. game.items now only lists the items that players may hold.

DROP FUNCTION game.wares;

COMMENT ON COLUMN game.items.price IS 'Not read by the game. The price is in data/items.csv.';
COMMENT ON COLUMN game.items.pays IS 'Not read by the game. What the shop pays is in data/items.csv.';
