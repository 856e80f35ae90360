-- Pearls, which are gathered on maps that players host. A host may lie, so the pay is rationed.

CREATE FUNCTION game.pay_pearl(p_player_id bigint, p_room text, p_claim bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM game._lock_purses(p_player_id, p_player_id);
    IF (SELECT count(*) FROM game.paid_pearls WHERE player_id = p_player_id AND paid_at > now() - interval '1 minute') >= 12 THEN
        RAISE EXCEPTION 'TOO_MANY_PEARLS: at most 12 pearls are paid in a minute';
    END IF;
    -- A map starts with 6 pearls and grows 20 a minute, however many guests it has.
    -- Claims for different guests lock different purses, so the map needs a lock of its own.
    PERFORM pg_advisory_xact_lock(hashtext('pearls'), hashtext(p_room));
    IF (SELECT count(*) FROM game.paid_pearls WHERE room = p_room AND paid_at > now() - interval '1 minute') >= 26 THEN
        RAISE EXCEPTION 'TOO_MANY_PEARLS: at most 26 pearls of one map are paid in a minute';
    END IF;
    INSERT INTO game.paid_pearls VALUES (p_claim, p_player_id, p_room) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'NOT_FOUND: that pearl has been paid';
    END IF;
    PERFORM game._move(NULL, p_player_id, 'gold', 5, 'pearl');
END $$;

COMMENT ON FUNCTION game.pay_pearl IS 'Pays 5 gold for a pearl: once for each claim, 12 times a minute for each player, and 26 for each room.';
