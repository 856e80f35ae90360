CREATE SCHEMA guild;

CREATE TABLE guild.guilds (
    id   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    bank bigint NOT NULL DEFAULT 0
);

CREATE TABLE guild.members (
    guild_id  bigint REFERENCES guild.guilds,
    player_id bigint REFERENCES lamina.players,
    PRIMARY KEY (guild_id, player_id)
);

CREATE TABLE guild.purses (
    player_id bigint PRIMARY KEY REFERENCES lamina.players,
    gold      bigint NOT NULL DEFAULT 1000
);

-- Each change of a bank: a player's deposit, or an instalment of the guild's grant.
CREATE TABLE guild.ledger (
    guild_id   bigint NOT NULL REFERENCES guild.guilds,
    amount     bigint NOT NULL,
    player_id  bigint,
    instalment integer
);
