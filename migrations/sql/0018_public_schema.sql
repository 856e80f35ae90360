-- What a game's own SQL may use. The manual's page on the schema is generated from these comments. A table
-- or a function is public if its comment has a sentence that starts with "Games may", and a column of such a table if it has a comment.

COMMENT ON TABLE lamina.players IS
'Has a row for each account. Games may read it, refer to its id in a foreign key, and add a trigger that runs after an insert.';
COMMENT ON COLUMN lamina.players.id IS 'The id that t.Player() returns. It never changes.';
COMMENT ON COLUMN lamina.players.name IS 'The name as the player wrote it. It can change.';
COMMENT ON COLUMN lamina.players.name_key IS 'The form in which names are compared, which is unique. In Go, user.NameKey makes it from a name.';
COMMENT ON COLUMN lamina.players.created_at IS 'When the account was created.';

COMMENT ON TABLE lamina.blocks IS 'Has a row for each player that another has blocked. Games may read it.';
COMMENT ON COLUMN lamina.blocks.player_id IS 'The player who blocks.';
COMMENT ON COLUMN lamina.blocks.blocked_id IS 'The player who is blocked.';

COMMENT ON TABLE lamina.friend_offers IS
'Has a row for each friend request. Two players are friends if each has a row for the other. Games may read it.';
COMMENT ON COLUMN lamina.friend_offers.player_id IS 'The player who has asked, or has accepted.';
COMMENT ON COLUMN lamina.friend_offers.other_id IS 'The other player.';

COMMENT ON TABLE lamina.parties IS 'Has a row for each party, until that ends. Games may read it.';
COMMENT ON COLUMN lamina.parties.id IS 'The id that party.ID returns.';
COMMENT ON COLUMN lamina.parties.leader_id IS 'The player who leads the party.';

COMMENT ON TABLE lamina.party_members IS 'Has a row for each player who is in a party, or has been. Games may read it.';
COMMENT ON COLUMN lamina.party_members.player_id IS 'The player.';
COMMENT ON COLUMN lamina.party_members.party_id IS 'The party that the player is in now, or NULL.';

COMMENT ON TABLE lamina.flags IS 'Has a row for each feature flag that an operator has set. Games may read it.';
COMMENT ON COLUMN lamina.flags.name IS 'The name of the flag.';
COMMENT ON COLUMN lamina.flags.value IS 'A boolean, a number or a string.';
