-- Heights, zones that a stop has stored, and rewards that zones hand out.

-- walking is false if the position was saved as the avatar left the world. Otherwise its server has crashed, or still has it.
ALTER TABLE lamina.avatars ADD z float8 NOT NULL DEFAULT 0, ADD walking boolean NOT NULL DEFAULT false;

DROP FUNCTION lamina.find_avatar;

CREATE FUNCTION lamina.find_avatar(p_player_id bigint) RETURNS TABLE (zone text, x float8, y float8, z float8, walking boolean)
LANGUAGE sql STABLE AS $$
    SELECT zone, x, y, z, walking FROM lamina.avatars WHERE player_id = p_player_id
$$;

COMMENT ON FUNCTION lamina.find_avatar IS 'Returns where a player''s avatar last stood, if it has been in the world.';

DROP FUNCTION lamina.save_avatar;

CREATE FUNCTION lamina.save_avatar(p_player_id bigint, p_zone text, p_x float8, p_y float8, p_z float8, p_walking boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO lamina.avatars VALUES (p_player_id, p_zone, p_x, p_y, p_z, p_walking)
    ON CONFLICT (player_id) DO UPDATE SET zone = excluded.zone, x = excluded.x, y = excluded.y, z = excluded.z, walking = excluded.walking;
END $$;

COMMENT ON FUNCTION lamina.save_avatar IS 'Stores where a player''s avatar stands.';

-- A zone's claim carries what its last server has stored at a stop. The next authority erases that before it uses it, so it is used only once.
ALTER TABLE lamina.claims ADD handover bytea;

CREATE FUNCTION lamina.store_zone(p_epoch bigint, p_handover bytea) RETURNS boolean LANGUAGE sql AS $$
    WITH stored AS (UPDATE lamina.claims SET handover = p_handover WHERE epoch = p_epoch RETURNING 1)
    SELECT count(*) = 1 FROM stored
$$;

COMMENT ON FUNCTION lamina.store_zone IS 'Leaves a zone''s entities and state for its next authority, or erases them. It reports false if the claim has ended.';

CREATE FUNCTION lamina.claim_zone(
    p_kind text, p_key text, p_shard text, p_term bigint, p_restore boolean,
    OUT epoch bigint, OUT owner text, OUT term bigint, OUT handover bytea)
LANGUAGE plpgsql AS $$
DECLARE
    old lamina.claims;
BEGIN
    LOOP
        SELECT * INTO old FROM lamina.claims c WHERE (c.kind, c.key) = (p_kind, p_key);
        IF old.term > p_term THEN
            SELECT 0, old.shard, old.term, '' INTO epoch, owner, term, handover;
            RETURN;
        ELSIF FOUND THEN
            PERFORM lamina._lock_claim(old.epoch);
            DELETE FROM lamina.claims c WHERE c.epoch = old.epoch RETURNING c.* INTO old;
        END IF;
        INSERT INTO lamina.claims AS c (kind, key, shard, term, handover)
        VALUES (p_kind, p_key, p_shard, p_term, CASE WHEN p_restore THEN old.handover END)
        ON CONFLICT (kind, key) DO NOTHING RETURNING c.epoch, c.shard, c.term, coalesce(c.handover, '') INTO epoch, owner, term, handover;
        EXIT WHEN FOUND;
    END LOOP;
END $$;

COMMENT ON FUNCTION lamina.claim_zone IS
'Gives a zone to the shard that the center has picked. With p_restore, the new claim keeps and returns what store_zone has left.
If a later term has claimed it, the epoch is 0, and the owner and the term are that claim''s.';

-- A row says that a job has been created to pay the reward.
CREATE TABLE lamina.rewards (
    kind      text NOT NULL,
    key       bigint NOT NULL,
    player_id bigint NOT NULL,
    given_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, key, player_id)
);

CREATE INDEX ON lamina.rewards (given_at);

CREATE FUNCTION lamina.give_reward(p_kind text, p_key bigint, p_players bigint[], p_args text, p_due timestamptz) RETURNS void
LANGUAGE sql AS $$
    WITH fresh AS (
        INSERT INTO lamina.rewards (kind, key, player_id) SELECT p_kind, p_key, p FROM unnest(p_players) p ORDER BY p
        ON CONFLICT DO NOTHING RETURNING player_id)
    SELECT count(lamina.create_job(p_kind, least(p_due, now()), jsonb_build_object('Player', player_id, 'Args', p_args::jsonb))) FROM fresh
$$;

COMMENT ON FUNCTION lamina.give_reward IS 'Creates a job that pays a reward, for each of the players who has not had that reward yet.';

CREATE FUNCTION lamina.prune_rewards(p_most int) RETURNS boolean LANGUAGE sql AS $$
    WITH deleted AS (
        DELETE FROM lamina.rewards WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM lamina.rewards WHERE given_at < now() - interval '7 days' LIMIT p_most FOR UPDATE SKIP LOCKED))
        RETURNING 1)
    SELECT count(*) = p_most FROM deleted
$$;

COMMENT ON FUNCTION lamina.prune_rewards IS 'Forgets some of the rewards that were given over a week ago. It reports whether there may be more.';
