CREATE FUNCTION guild.join_guild(p_guild_id bigint, p_player_id bigint) RETURNS void LANGUAGE sql AS $$
    INSERT INTO guild.purses (player_id) VALUES (p_player_id) ON CONFLICT DO NOTHING;
    INSERT INTO guild.members VALUES (p_guild_id, p_player_id);
$$;

-- The jobs commit together with the guild. A real game would pay an instalment a day.
CREATE FUNCTION guild.found_guild(p_player_id bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    new_id bigint;
BEGIN
    INSERT INTO guild.guilds DEFAULT VALUES RETURNING id INTO new_id;
    PERFORM guild.join_guild(new_id, p_player_id);
    PERFORM lamina.create_job('instalment', now() + n * interval '2 seconds', jsonb_build_object('Number', n, 'Gold', 10), new_id::text)
    FROM generate_series(1, 10) n;
    RETURN new_id;
END $$;

CREATE FUNCTION guild.load_guild(p_guild_id bigint, OUT bank bigint, OUT members bigint[]) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT g.bank, ARRAY(SELECT m.player_id FROM guild.members m WHERE m.guild_id = g.id) INTO bank, members
    FROM guild.guilds g WHERE g.id = p_guild_id;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: there is no such guild';
    END IF;
END $$;

-- The guild's actor is the only writer of its bank, so it has worked out the new balance.
CREATE FUNCTION guild.deposit(p_guild_id bigint, p_player_id bigint, p_amount integer, p_new_bank bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    UPDATE guild.purses SET gold = gold - p_amount WHERE player_id = p_player_id AND gold >= p_amount;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_ENOUGH_GOLD: you do not have that much';
    END IF;
    UPDATE guild.guilds SET bank = p_new_bank WHERE id = p_guild_id;
    INSERT INTO guild.ledger (guild_id, amount, player_id) VALUES (p_guild_id, p_amount, p_player_id);
    RETURN p_new_bank;
END $$;

CREATE FUNCTION guild.pay_instalment(p_guild_id bigint, p_number integer, p_gold integer) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO guild.ledger (guild_id, amount, instalment) VALUES (p_guild_id, p_gold, p_number);
    UPDATE guild.guilds SET bank = bank + p_gold WHERE id = p_guild_id RETURNING bank;
$$;
