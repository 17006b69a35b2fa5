\echo Use "CREATE EXTENSION pg_flood" to load this file. \quit

-- Schema flood, and the type that records who owns a model or may use it.

-- Others may be able to create operators in the schema that the extension goes in, and this
-- script runs as a superuser. The setting lasts to its end.
SET LOCAL search_path = pg_catalog, pg_temp;

-- Fails if the schema exists: whoever made it could have filled it.
CREATE SCHEMA flood;
COMMENT ON SCHEMA flood IS 'Models, thresholds and forecasts of pg_flood';

CREATE TYPE flood.role;

CREATE FUNCTION flood.role_in(cstring) RETURNS flood.role
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_role_in';
COMMENT ON FUNCTION flood.role_in(cstring) IS 'Reads a role''s name; an unknown one is nobody';

CREATE FUNCTION flood.role_out(flood.role) RETURNS cstring
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_role_out';
COMMENT ON FUNCTION flood.role_out(flood.role) IS 'Writes a role''s name; nobody''s is empty';

CREATE TYPE flood.role (INPUT = flood.role_in, OUTPUT = flood.role_out, LIKE = pg_catalog.oid);
COMMENT ON TYPE flood.role IS
    'A role that follows a rename, and becomes nobody when dropped or missing at a restore';

CREATE FUNCTION flood.has_rights_of(flood.role) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_has_rights_of';
COMMENT ON FUNCTION flood.has_rights_of(flood.role) IS
    'Whether the current user is a superuser or has this role''s rights';

CREATE FUNCTION flood.may_become(flood.role) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_may_become';
COMMENT ON FUNCTION flood.may_become(flood.role) IS
    'Whether the current user could SET ROLE to this role';

CREATE FUNCTION flood.is_granted(flood.role[]) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_is_granted';
COMMENT ON FUNCTION flood.is_granted(flood.role[]) IS
    'Whether these roles include PUBLIC or one whose rights the current user has';

-- The private tables. Roles read them through views and write them through functions.
--
-- They have no foreign keys, which a parallel restore cannot satisfy. Instead flood_drop deletes
-- from every table of this schema that has a column "model". C code finds rows by the primary key,
-- so its columns come first. A model without a series column has the one series ''.

CREATE TABLE flood.model (
    model text COLLATE "C" PRIMARY KEY,
    owner flood.role NOT NULL,
    grantees flood.role[] NOT NULL DEFAULT '{}',
    live_version integer NOT NULL,
    retention interval,
    created_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    changed_at timestamptz NOT NULL DEFAULT pg_catalog.now()
);
COMMENT ON TABLE flood.model IS 'Each model, and who may use it';

CREATE TABLE flood.model_version (
    model text COLLATE "C",
    version integer,
    origin text NOT NULL,
    trained_at timestamptz NOT NULL,
    trained_by flood.role NOT NULL,
    target text NOT NULL,
    horizon integer NOT NULL,
    time_step interval NOT NULL,
    inputs text NOT NULL,
    series_count integer NOT NULL,
    row_count bigint,
    rows_hash bigint,
    parameters bigint NOT NULL,
    seconds float8,
    nse float8,
    skill float8,
    until timestamptz,
    options jsonb,
    weights bytea NOT NULL,
    holdout_weights bytea,
    PRIMARY KEY (model, version)
);
-- Weights do not compress.
ALTER TABLE flood.model_version
    ALTER weights SET STORAGE EXTERNAL,
    ALTER holdout_weights SET STORAGE EXTERNAL;
COMMENT ON TABLE flood.model_version IS 'The weights of each version; a row never changes';

-- By version, so that rolling back also brings back the query that those weights can read.
CREATE TABLE flood.model_query (
    model text COLLATE "C",
    version integer,
    purpose text COLLATE "C" CHECK (purpose IN ('query', 'weather')),
    owner flood.role NOT NULL,
    query text NOT NULL,
    search_path text NOT NULL,
    time_zone text NOT NULL,
    date_style text NOT NULL,
    PRIMARY KEY (model, version, purpose)
);
COMMENT ON TABLE flood.model_query IS
    'Stored queries; one runs only while the role that accepted it owns the model';

CREATE TABLE flood.version_series (
    model text COLLATE "C",
    version integer,
    series text COLLATE "C",
    two_year_flow float8,
    record_years float8 NOT NULL,
    reason text,
    PRIMARY KEY (model, version, series)
);
COMMENT ON TABLE flood.version_series IS 'The series that each version was trained on';

CREATE TABLE flood.version_epoch (
    model text COLLATE "C",
    version integer,
    epoch integer,
    training_loss float8,
    validation_loss float8,
    PRIMARY KEY (model, version, epoch)
);
COMMENT ON TABLE flood.version_epoch IS 'The loss after each epoch of training';

CREATE TABLE flood.retraining (
    model text COLLATE "C",
    retrained_at timestamptz,
    from_version integer NOT NULL,
    new_version integer,
    rows_hash bigint NOT NULL,
    judged_rows bigint NOT NULL,
    error_ratio float8,
    worse_series text,
    seconds float8 NOT NULL,
    PRIMARY KEY (model, retrained_at)
);
COMMENT ON TABLE flood.retraining IS 'Each attempt to adapt a model; a rejected one has no version';

CREATE TABLE flood.threshold_rule (
    model text COLLATE "C",
    level text COLLATE "C",
    for_one_series boolean,
    series text COLLATE "C",
    value float8,
    return_period float8,
    probability float8 NOT NULL,
    target text NOT NULL,
    PRIMARY KEY (model, level, for_one_series, series)
);
CREATE INDEX ON flood.threshold_rule (model, series);
COMMENT ON TABLE flood.threshold_rule IS 'What flood_set_threshold was told, and for which target';

CREATE TABLE flood.return_level (
    model text COLLATE "C",
    series text COLLATE "C",
    years float8,
    value float8,
    record_years float8 NOT NULL,
    reason text,
    target text NOT NULL,
    PRIMARY KEY (model, series, years, target)
);
COMMENT ON TABLE flood.return_level IS 'Estimates for the return periods that rules name';

CREATE TABLE flood.threshold (
    model text COLLATE "C",
    series text COLLATE "C",
    level text COLLATE "C",
    value float8,
    rank integer,
    probability float8 NOT NULL,
    source text NOT NULL,
    return_period float8,
    record_years float8,
    reason text,
    PRIMARY KEY (model, series, level)
);
COMMENT ON TABLE flood.threshold IS 'The levels in force, kept by flood.resolve_thresholds';

-- A role that can write these tables directly, as one that restores a dump does, could otherwise
-- have a query of its own run as anyone.
CREATE FUNCTION flood.disown_unless_entitled() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.owner::text <> '' AND NOT flood.may_become(NEW.owner) THEN
        RAISE WARNING 'model "%" is left without an owner', NEW.model
            USING DETAIL = format('You cannot SET ROLE to "%s".', NEW.owner),
                  HINT = 'A superuser can give it one with flood_alter.';
        NEW.owner := '';
    END IF;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION flood.disown_unless_entitled() IS
    'Keeps a writer of the tables from naming an owner that it could not become';

CREATE TRIGGER disown BEFORE INSERT OR UPDATE ON flood.model
    FOR EACH ROW EXECUTE FUNCTION flood.disown_unless_entitled();
CREATE TRIGGER disown BEFORE INSERT OR UPDATE ON flood.model_query
    FOR EACH ROW EXECUTE FUNCTION flood.disown_unless_entitled();
ALTER TABLE flood.model ENABLE ALWAYS TRIGGER disown;
ALTER TABLE flood.model_query ENABLE ALWAYS TRIGGER disown;

-- What a role may see of its models and of those shared with it.

-- Every public view is a security barrier that joins this one.
CREATE VIEW flood.visible_model AS
SELECT m.*, flood.has_rights_of(m.owner) AS is_owner,
       (SELECT q.time_zone FROM flood.model_query q
        WHERE (q.model, q.version, q.purpose) = (m.model, m.live_version, 'query')) AS time_zone
FROM flood.model m
WHERE flood.has_rights_of(m.owner) OR flood.is_granted(m.grantees);
COMMENT ON VIEW flood.visible_model IS 'The models that the current user owns or was granted';

CREATE VIEW flood.versions WITH (security_barrier) AS
SELECT v.model, v.version, v.version = m.live_version AS is_live, v.origin, v.trained_at,
       NULLIF(v.trained_by::text, '') AS trained_by,
       v.target, v.horizon, v.time_step,
       CASE WHEN m.is_owner THEN v.inputs END AS inputs,
       v.series_count, v.row_count, v.parameters, v.seconds, v.nse, v.skill, v.until,
       CASE WHEN m.is_owner THEN v.options::text END AS options,
       pg_catalog.octet_length(v.weights) AS weights_bytes
FROM flood.visible_model m
JOIN flood.model_version v USING (model);
COMMENT ON VIEW flood.versions IS 'Every version of each model, with its held-out scores';

CREATE VIEW flood.models WITH (security_barrier) AS
SELECT m.model, NULLIF(m.owner::text, '') AS owner, v.version, v.target, v.horizon, v.time_step,
       CASE WHEN m.is_owner THEN v.inputs END AS inputs,
       v.series_count, v.row_count, v.parameters, v.nse, v.skill, v.trained_at, m.created_at,
       m.retention, q.query, w.query AS weather
FROM flood.visible_model m
JOIN flood.model_version v ON (v.model, v.version) = (m.model, m.live_version)
LEFT JOIN flood.model_query q
    ON m.is_owner AND (q.model, q.version, q.purpose) = (v.model, v.version, 'query')
LEFT JOIN flood.model_query w
    ON m.is_owner AND (w.model, w.version, w.purpose) = (v.model, v.version, 'weather');
COMMENT ON VIEW flood.models IS 'Each model with its live version; only its owner sees the queries';

CREATE VIEW flood.training_log WITH (security_barrier) AS
SELECT e.model, e.version, e.epoch, e.training_loss, e.validation_loss
FROM flood.visible_model m
JOIN flood.version_epoch e USING (model);
COMMENT ON VIEW flood.training_log IS 'The loss after each epoch of each version';

CREATE VIEW flood.retrainings WITH (security_barrier) AS
SELECT r.model, r.retrained_at,
       CASE WHEN r.new_version IS NULL THEN 'rejected' ELSE 'accepted' END AS outcome,
       r.from_version, r.new_version, r.judged_rows, r.error_ratio, r.worse_series, r.seconds
FROM flood.visible_model m
JOIN flood.retraining r USING (model);
COMMENT ON VIEW flood.retrainings IS 'What came of each flood_retrain that found new rows';

CREATE VIEW flood.grants WITH (security_barrier) AS
SELECT m.model, g.grantee
FROM flood.visible_model m, pg_catalog.unnest(m.grantees::text[]) AS g (grantee)
WHERE m.is_owner AND g.grantee <> '';
COMMENT ON VIEW flood.grants IS 'The roles that each of your models is shared with';

CREATE VIEW flood.thresholds WITH (security_barrier) AS
SELECT t.model, NULLIF(t.series, '') AS series, t.level, t.value, t.rank, t.probability, t.source,
       t.return_period, t.record_years, t.reason
FROM flood.visible_model m
JOIN flood.threshold t USING (model);
COMMENT ON VIEW flood.thresholds IS 'Each series'' levels, and where their values come from';

-- Scores as aggregates, for anyone's forecasts.

CREATE FUNCTION flood.score_add(float8[], float8, float8) RETURNS float8[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_score_add';
COMMENT ON FUNCTION flood.score_add(float8[], float8, float8) IS 'Adds a pair to a score';

CREATE FUNCTION flood.brier_add_number(float8[], float8, float8) RETURNS float8[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_brier_add_number';
COMMENT ON FUNCTION flood.brier_add_number(float8[], float8, float8) IS 'Adds a pair to flood_brier';

CREATE FUNCTION flood.brier_add_boolean(float8[], boolean, float8) RETURNS float8[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_brier_add_boolean';
COMMENT ON FUNCTION flood.brier_add_boolean(float8[], boolean, float8) IS 'Adds a pair to flood_brier';

CREATE FUNCTION flood.score_combine(float8[], float8[]) RETURNS float8[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_score_combine';
COMMENT ON FUNCTION flood.score_combine(float8[], float8[]) IS 'Merges two partial scores';

CREATE FUNCTION flood.nse_final(float8[]) RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_nse_final';
COMMENT ON FUNCTION flood.nse_final(float8[]) IS 'Finishes flood_nse';

CREATE FUNCTION flood.kge_final(float8[]) RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_kge_final';
COMMENT ON FUNCTION flood.kge_final(float8[]) IS 'Finishes flood_kge';

CREATE FUNCTION flood.brier_final(float8[]) RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_brier_final';
COMMENT ON FUNCTION flood.brier_final(float8[]) IS 'Finishes flood_brier';

CREATE AGGREGATE @extschema@.flood_nse(observed float8, forecast float8) (
    SFUNC = flood.score_add, STYPE = float8[], INITCOND = '{0,0,0,0,0,0,0,0}',
    COMBINEFUNC = flood.score_combine, FINALFUNC = flood.nse_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_nse(float8, float8) IS
    'Nash-Sutcliffe efficiency: 1 is perfect, 0 is as good as the observed mean';

CREATE AGGREGATE @extschema@.flood_kge(observed float8, forecast float8) (
    SFUNC = flood.score_add, STYPE = float8[], INITCOND = '{0,0,0,0,0,0,0,0}',
    COMBINEFUNC = flood.score_combine, FINALFUNC = flood.kge_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_kge(float8, float8) IS
    'Kling-Gupta efficiency, from correlation, spread and bias: 1 is perfect';

CREATE AGGREGATE @extschema@.flood_brier(observed float8, forecast float8) (
    SFUNC = flood.brier_add_number, STYPE = float8[], INITCOND = '{0,0,0,0,0,0,0,0}',
    COMBINEFUNC = flood.score_combine, FINALFUNC = flood.brier_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_brier(float8, float8) IS
    'Brier score of probabilities against events given as 1 or 0: 0 is perfect';

CREATE AGGREGATE @extschema@.flood_brier(observed boolean, forecast float8) (
    SFUNC = flood.brier_add_boolean, STYPE = float8[], INITCOND = '{0,0,0,0,0,0,0,0}',
    COMBINEFUNC = flood.score_combine, FINALFUNC = flood.brier_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_brier(boolean, float8) IS
    'Brier score of probabilities against events: 0 is perfect';

-- Training a model.

-- No SET clause: the user's query is stored with the session's own settings.
CREATE FUNCTION @extschema@.flood_train(
    INOUT model text, query text, target text, horizon integer DEFAULT 7,
    series_column text DEFAULT NULL, time_column text DEFAULT NULL,
    known_ahead text[] DEFAULT '{}', weather text DEFAULT NULL, step interval DEFAULT NULL,
    until timestamptz DEFAULT NULL, options jsonb DEFAULT '{}',
    OUT version integer, OUT series_count integer, OUT row_count bigint, OUT time_step interval,
    OUT inputs text, OUT parameters bigint, OUT seconds float8, OUT nse float8, OUT skill float8)
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_train';
COMMENT ON FUNCTION @extschema@.flood_train(text, text, text, integer, text, text, text[], text,
                                            interval, timestamptz, jsonb) IS
    'Trains a forecaster on the rows of a query, and makes it the live version of a model';

-- Forecasting: the table function, and the window functions by model name and by weights.

-- A user's query may call anything, so this is not parallel safe.
CREATE FUNCTION @extschema@.flood_predict(
    model text, series text DEFAULT NULL, as_of timestamptz DEFAULT NULL,
    since timestamptz DEFAULT NULL, query text DEFAULT NULL, weather text DEFAULT NULL,
    level text DEFAULT 'flood', threshold float8 DEFAULT NULL, coverage float8 DEFAULT 0.9)
RETURNS TABLE (
    series text, issued_at timestamptz, valid_at timestamptz, valid_local timestamp, lead integer,
    forecast float8, lower_bound float8, upper_bound float8, threshold float8,
    exceedance_probability float8, flood_probability float8, last_observed_at timestamptz,
    status text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_predict_table';
COMMENT ON FUNCTION @extschema@.flood_predict(
    text, text, timestamptz, timestamptz, text, text, text, float8, float8) IS
    'The latest forecast of each series or, with since, every forecast from then on';

CREATE FUNCTION @extschema@.flood_predict(
    model text, observation record, lead integer DEFAULT 1, quantile float8 DEFAULT NULL)
RETURNS float8
    LANGUAGE c WINDOW STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_predict_window';
COMMENT ON FUNCTION @extschema@.flood_predict(text, record, integer, float8) IS
    'The mean or a quantile of the forecast issued at each row of a window';

CREATE FUNCTION @extschema@.flood_predict(
    weights bytea, observation record, lead integer DEFAULT 1, quantile float8 DEFAULT NULL)
RETURNS float8
    LANGUAGE c WINDOW STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_predict_window';
COMMENT ON FUNCTION @extschema@.flood_predict(bytea, record, integer, float8) IS
    'The mean or a quantile of the forecast issued at each row of a window, from weights';

CREATE FUNCTION @extschema@.flood_probability(
    model text, observation record, within integer DEFAULT NULL, threshold float8 DEFAULT NULL)
RETURNS float8
    LANGUAGE c WINDOW STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_probability_window';
COMMENT ON FUNCTION @extschema@.flood_probability(text, record, integer, float8) IS
    'The chance of a flood within some steps of each row of a window';

CREATE FUNCTION @extschema@.flood_probability(
    weights bytea, observation record, within integer DEFAULT NULL, threshold float8 DEFAULT NULL)
RETURNS float8
    LANGUAGE c WINDOW STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_probability_window';
COMMENT ON FUNCTION @extschema@.flood_probability(bytea, record, integer, float8) IS
    'The chance of a flood within some steps of each row of a window, from weights';

-- Judging a model.

CREATE TYPE flood.score AS (
    series text, lead integer, n bigint,
    nse float8, kge float8, rmse float8, mae float8, bias float8, persistence_skill float8,
    crps float8, coverage float8,
    events bigint, brier_skill float8, flood_brier_skill float8, pod float8, far float8, csi float8,
    peak_error float8, peak_timing float8, threshold float8,
    trained_on boolean, observed_weather boolean, period text,
    first_valid_at timestamptz, last_valid_at timestamptz);
COMMENT ON TYPE flood.score IS 'The scores of one series at one lead';

CREATE FUNCTION @extschema@.flood_score(
    model text, query text DEFAULT NULL, since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL, level text DEFAULT 'flood', threshold float8 DEFAULT NULL)
RETURNS SETOF flood.score
    LANGUAGE c STABLE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_score(text, text, timestamptz, timestamptz, text, float8) IS
    'Scores for each series and lead, by default on rows that the weights never saw';

CREATE FUNCTION @extschema@.flood_backtest(
    model text, folds integer DEFAULT 4, level text DEFAULT 'flood', threshold float8 DEFAULT NULL)
RETURNS SETOF flood.score
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_backtest(text, integer, text, float8) IS
    'Scores for each series and lead, from refitting the model at rolling origins';

-- The learners that the forecaster is made of, for rows that are not a time series.

CREATE FUNCTION @extschema@.flood_fit(kind text, query text, options jsonb DEFAULT '{}')
    RETURNS bytea
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_fit(text, text, jsonb) IS
    'Fits an mlp, perceptron, adaline, pca or som to a query of input [and output] arrays';

-- Not IMMUTABLE: the last bits depend on the CPU.
CREATE FUNCTION @extschema@.flood_apply(weights bytea, input float8[]) RETURNS float8[]
    LANGUAGE c STABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_apply(bytea, float8[]) IS
    'The output of flood_fit''s weights for one input';

CREATE FUNCTION @extschema@.flood_reconstruct(weights bytea, projection float8[]) RETURNS float8[]
    LANGUAGE c STABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_reconstruct(bytea, float8[]) IS
    'The input that a projection onto principal components stands for';

CREATE FUNCTION @extschema@.flood_describe(weights bytea) RETURNS jsonb
    LANGUAGE c STABLE STRICT PARALLEL SAFE COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_describe(bytea) IS
    'What the weights of a learner or a forecaster hold';

-- Levels such as 'flood', and the return levels that they can be set by.

CREATE FUNCTION flood.live_target(model_name text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT v.target FROM flood.model m JOIN flood.model_version v USING (model)
    WHERE model = model_name AND v.version = m.live_version
$$;
COMMENT ON FUNCTION flood.live_target(text) IS 'The column that a model''s live version forecasts';

-- Rewrites the levels in force for one series, or for all if that is NULL. A series' own rule beats
-- the rule for all series, which beats the default. A value that was set for another target may be
-- in other units, so it counts last, and as NULL.
CREATE FUNCTION flood.resolve_thresholds(model_name text, only_series text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    live_target text := flood.live_target(model_name);
BEGIN
    -- Makes a writer whose snapshot is older than this change fail to serialize.
    UPDATE flood.model SET changed_at = now() WHERE model = model_name AND changed_at <> now();

    DELETE FROM flood.threshold
    WHERE model = model_name AND (only_series IS NULL OR series = only_series);

    WITH trained AS (
        SELECT * FROM flood.version_series
        WHERE model = model_name AND (only_series IS NULL OR series = only_series)
          AND version = (SELECT live_version FROM flood.model WHERE model = model_name)
    ), own_rule AS (
        SELECT * FROM flood.threshold_rule
        WHERE model = model_name AND (only_series IS NULL OR series = only_series)
          AND for_one_series
    ), common_rule AS MATERIALIZED (
        SELECT * FROM flood.threshold_rule
        WHERE model = model_name AND series = '' AND NOT for_one_series
    ), rule AS (
        SELECT series, level, 1 AS precedence, value, return_period, probability, target
        FROM own_rule
        UNION ALL
        SELECT known.series, level, 2, value, return_period, probability, target
        FROM (SELECT series FROM trained UNION SELECT series FROM own_rule) known, common_rule
    ), candidate AS (
        SELECT r.series, r.level, r.precedence, coalesce(r.value, e.value) AS value, r.probability,
               CASE WHEN r.value IS NULL THEN 'return period' ELSE 'value' END AS source,
               r.return_period, e.record_years,
               CASE WHEN r.value IS NULL AND e.series IS NULL THEN 'it has not been estimated'
                    ELSE e.reason END AS reason
        FROM (SELECT * FROM rule WHERE value IS NULL OR target = live_target) r
        -- LIMIT keeps this an index lookup when the table has just been filled.
        LEFT JOIN LATERAL (
            SELECT * FROM flood.return_level l
            WHERE (l.model, l.series, l.years, l.target)
                  = (model_name, r.series, r.return_period, live_target) LIMIT 1
        ) e ON true
        UNION ALL
        SELECT series, 'flood', 3, two_year_flow, 0.5, 'default', 2, record_years, reason
        FROM trained
        UNION ALL
        SELECT series, level, 3 + precedence, NULL, probability, 'value', NULL, NULL,
               format('it was set for target "%s"', target)
        FROM rule WHERE value IS NOT NULL AND target <> live_target
    )
    INSERT INTO flood.threshold
    SELECT model_name, series, level, value,
           CASE WHEN value IS NOT NULL
                THEN row_number() OVER (PARTITION BY series ORDER BY value, level) END,
           probability, source, return_period, record_years, reason
    FROM (SELECT DISTINCT ON (series, level) * FROM candidate
          ORDER BY series, level, precedence) chosen;
END
$$;
COMMENT ON FUNCTION flood.resolve_thresholds(text, text) IS 'Works out the levels in force';

CREATE FUNCTION @extschema@.flood_set_threshold(
    model text, level text, value float8 DEFAULT NULL, return_period float8 DEFAULT NULL,
    series text DEFAULT NULL, probability float8 DEFAULT 0.5) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_set_threshold';
COMMENT ON FUNCTION @extschema@.flood_set_threshold(text, text, float8, float8, text, float8) IS
    'Sets a level by value or by return period, for one series or for all';

CREATE FUNCTION flood.do_drop_threshold(model_name text, level_name text, only_series text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    IF level_name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'level cannot be NULL';
    END IF;
    DELETE FROM flood.threshold_rule
    WHERE model = model_name AND level = level_name
      AND (only_series IS NULL OR for_one_series AND series = only_series);
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('level "%s" of model "%s" has not been set', level_name, model_name)
                      || coalesce(' for series "' || only_series || '"', ''),
            HINT = 'View flood.thresholds lists the levels.';
    END IF;
    PERFORM flood.resolve_thresholds(model_name, only_series);
END
$$;
COMMENT ON FUNCTION flood.do_drop_threshold(text, text, text) IS 'The work of flood_drop_threshold';

CREATE FUNCTION @extschema@.flood_drop_threshold(model text, level text, series text DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'flood_change_model';
COMMENT ON FUNCTION @extschema@.flood_drop_threshold(text, text, text) IS
    'Removes a level, or one series'' own value for it';

CREATE FUNCTION @extschema@.flood_return_levels(
    model text, periods float8[] DEFAULT '{2,5,10,20,50,100}')
    RETURNS TABLE (series text, years float8, value float8, lower_bound float8, upper_bound float8,
                   record_years float8, method text, reason text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_return_levels';
COMMENT ON FUNCTION @extschema@.flood_return_levels(text, float8[]) IS
    'The level that each series exceeds one year in so many, with 90% bounds';

-- Changing, moving and removing models.
--
-- A function flood_x on the C symbol flood_change_model checks that the caller owns the model,
-- locks it, and runs flood.do_x as the tables' owner. The functions in schema flood have no rights
-- of their own, so calling one directly gains nothing.

CREATE FUNCTION flood.do_promote(model_name text, wanted integer) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF wanted IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'version cannot be NULL';
    END IF;
    UPDATE flood.model m SET live_version = v.version
    FROM flood.model_version v
    WHERE m.model = model_name AND (v.model, v.version) = (model_name, wanted);
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('model "%s" has no version %s', model_name, wanted),
            HINT = 'View flood.versions lists them.';
    END IF;
    PERFORM flood.resolve_thresholds(model_name, NULL);
END
$$;
COMMENT ON FUNCTION flood.do_promote(text, integer) IS 'The work of flood_promote';

CREATE FUNCTION @extschema@.flood_promote(model text, version integer) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_change_model';
COMMENT ON FUNCTION @extschema@.flood_promote(text, integer) IS
    'Makes an earlier or later version the live one';

-- Creates the model if need be, and returns the number of its next version, which is now live.
CREATE FUNCTION flood.open_version(
    model_name text, caller flood.role, new_target text, keep_queries boolean) RETURNS integer
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    live integer := (SELECT live_version FROM flood.model WHERE model = model_name);
    added integer := (SELECT coalesce(max(version), 0) + 1 FROM flood.model_version
                      WHERE model = model_name);
    old_target text := flood.live_target(model_name);
BEGIN
    INSERT INTO flood.model AS m (model, owner, live_version) VALUES (model_name, caller, added)
    ON CONFLICT (model) DO UPDATE
    SET live_version = added, owner = CASE WHEN m.owner::text = '' THEN caller ELSE m.owner END;

    INSERT INTO flood.model_query
    SELECT model, added, purpose, owner, query, search_path, time_zone, date_style
    FROM flood.model_query
    WHERE keep_queries AND model = model_name AND version = live;

    IF old_target <> new_target
       AND EXISTS (SELECT FROM flood.threshold_rule
                   WHERE model = model_name AND value IS NOT NULL AND target = old_target) THEN
        RAISE WARNING 'the levels set for target "%" of model "%" do not apply to "%"',
            old_target, model_name, new_target
            USING HINT = 'Set them again with flood_set_threshold.';
    END IF;
    RETURN added;
END
$$;
COMMENT ON FUNCTION flood.open_version(text, flood.role, text, boolean) IS
    'Numbers a model''s next version';

-- Empty text removes the query. Peers are the versions that read what the live one does: when a
-- table moves, it has moved for them too.
CREATE FUNCTION flood.put_query(
    model_name text, in_peers boolean, new_purpose text, new_query text, new_search_path text,
    new_time_zone text, new_date_style text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    entry flood.model := (SELECT m FROM flood.model m WHERE model = model_name);
    versions integer[] := ARRAY[entry.live_version];
BEGIN
    IF in_peers THEN
        WITH reads AS (
            SELECT v.version, ARRAY(SELECT q.query FROM flood.model_query q
                                    WHERE (q.model, q.version) = (v.model, v.version)
                                      AND q.purpose IN ('query', new_purpose)
                                    ORDER BY q.purpose) AS queries
            FROM flood.model_version v WHERE v.model = model_name)
        SELECT array_agg(version) INTO versions FROM reads
        WHERE queries = (SELECT queries FROM reads WHERE version = entry.live_version);
    END IF;

    DELETE FROM flood.model_query
    WHERE model = model_name AND version = ANY (versions) AND purpose = new_purpose;
    INSERT INTO flood.model_query
    SELECT model_name, version, new_purpose, entry.owner, new_query, new_search_path,
           new_time_zone, new_date_style
    FROM unnest(versions) AS version
    WHERE new_query <> '';
END
$$;
COMMENT ON FUNCTION flood.put_query(text, boolean, text, text, text, text, text) IS
    'Stores a model''s query or its weather query';

-- The new owner accepts the queries that flood.models shows. Those of the other versions are
-- replaced by them, so that a rollback cannot run text that only a former owner has seen.
CREATE FUNCTION flood.hand_over(model_name text, new_owner flood.role) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    live integer;
    unseen integer[];
BEGIN
    UPDATE flood.model SET owner = new_owner WHERE model = model_name
    RETURNING live_version INTO live;
    UPDATE flood.model_query SET owner = new_owner WHERE model = model_name AND version = live;

    unseen := ARRAY(SELECT DISTINCT version FROM flood.model_query
                    WHERE model = model_name AND owner::text <> new_owner::text);
    DELETE FROM flood.model_query WHERE model = model_name AND version = ANY (unseen);
    INSERT INTO flood.model_query
    SELECT model, other, purpose, owner, query, search_path, time_zone, date_style
    FROM flood.model_query, unnest(unseen) AS other
    WHERE model = model_name AND version = live;
END
$$;
COMMENT ON FUNCTION flood.hand_over(text, flood.role) IS 'Gives a model to another role';

CREATE FUNCTION @extschema@.flood_alter(
    model text, query text DEFAULT NULL, weather text DEFAULT NULL, owner name DEFAULT NULL,
    retention interval DEFAULT NULL) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_alter';
COMMENT ON FUNCTION @extschema@.flood_alter(text, text, text, name, interval) IS
    'Changes a model''s query, weather query, owner or retention';

CREATE FUNCTION @extschema@.flood_drop(model text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_drop';
COMMENT ON FUNCTION @extschema@.flood_drop(text) IS
    'Removes a model with everything stored about it';

CREATE FUNCTION @extschema@.flood_export(model text) RETURNS bytea
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_export';
COMMENT ON FUNCTION @extschema@.flood_export(text) IS 'The weights of a model''s live version';

CREATE FUNCTION @extschema@.flood_import(model text, weights bytea, query text DEFAULT NULL)
    RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'flood_import';
COMMENT ON FUNCTION @extschema@.flood_import(text, bytea, text) IS
    'Stores exported weights as a model''s live version, and returns its number';

-- Versions that were trained or imported were asked for, and stay. So do the live one, the one that
-- it was retrained from, and any that an archived forecast names.
CREATE FUNCTION flood.expire_versions(model_name text, previous integer) RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH expired AS MATERIALIZED (
        SELECT model, version FROM flood.model m JOIN flood.model_version USING (model)
        WHERE model = model_name AND origin = 'retrained' AND trained_at < now() - m.retention
          AND version NOT IN (m.live_version, previous)
          AND version NOT IN (SELECT DISTINCT version FROM flood.issued_forecast
                              WHERE model = model_name)
    ), queries AS (
        DELETE FROM flood.model_query WHERE (model, version) IN (TABLE expired)
    ), series AS (
        DELETE FROM flood.version_series WHERE (model, version) IN (TABLE expired)
    ), epochs AS (
        DELETE FROM flood.version_epoch WHERE (model, version) IN (TABLE expired)
    )
    DELETE FROM flood.model_version WHERE (model, version) IN (TABLE expired)
$$;
COMMENT ON FUNCTION flood.expire_versions(text, integer) IS
    'Deletes the retrained versions past a model''s retention that nothing needs';

CREATE FUNCTION @extschema@.flood_retrain(
    INOUT model text, OUT version integer, OUT outcome text, OUT judged_rows bigint,
    OUT error_ratio float8, OUT worse_series text, OUT seconds float8)
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_retrain';
COMMENT ON FUNCTION @extschema@.flood_retrain(text) IS
    'Adapts a model to new or corrected rows, unless that makes it worse';

-- Sharing a model.

CREATE FUNCTION flood.grantee_named(role_name name) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF role_name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'role cannot be NULL';
    ELSIF role_name::text::flood.role::text <> '' THEN
        RETURN role_name;
    ELSIF role_name = 'PUBLIC' THEN
        RETURN 'public';
    END IF;
    RAISE undefined_object USING MESSAGE = format('role "%s" does not exist', role_name);
END
$$;
COMMENT ON FUNCTION flood.grantee_named(name) IS 'Checks that a name is a role''s, or PUBLIC';

CREATE FUNCTION flood.do_revoke(model_name text, role_name name) RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE flood.model
    SET grantees = array_remove(array_remove(grantees::text[], ''),
                                flood.grantee_named(role_name))::flood.role[]
    WHERE model = model_name
$$;
COMMENT ON FUNCTION flood.do_revoke(text, name) IS 'The work of flood_revoke';

CREATE FUNCTION flood.do_grant(model_name text, role_name name) RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT flood.do_revoke(model_name, role_name);
    UPDATE flood.model SET grantees = grantees || flood.grantee_named(role_name)::flood.role
    WHERE model = model_name
$$;
COMMENT ON FUNCTION flood.do_grant(text, name) IS 'The work of flood_grant';

CREATE FUNCTION @extschema@.flood_grant(model text, role name) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_change_model';
COMMENT ON FUNCTION @extschema@.flood_grant(text, name) IS
    'Lets a role, or PUBLIC, see a model''s forecasts and its target''s history';

CREATE FUNCTION @extschema@.flood_revoke(model text, role name) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_change_model';
COMMENT ON FUNCTION @extschema@.flood_revoke(text, name) IS 'Undoes flood_grant';

-- The private tables that flood_issue fills.
--
-- The wall time of a date or timestamp clock is stored as if it were UTC, and marked on_wall. A
-- quantity stands for a target, a step and a kind of clock, so that training a model on another
-- does not pair its old forecasts with the new observations.

CREATE TABLE flood.last_issue (
    model text COLLATE "C",
    series text COLLATE "C",
    issued timestamptz NOT NULL,
    revision integer NOT NULL,
    on_wall boolean NOT NULL,
    ever_on_wall boolean NOT NULL,
    quantity integer NOT NULL,
    last_observed timestamptz,
    stale_from timestamptz,
    digest bigint NOT NULL,
    readings_hash bigint NOT NULL,
    alert_level text COLLATE "C",
    alert_threshold float8,
    alert_held timestamptz,
    verified_to timestamptz NOT NULL DEFAULT '-infinity',
    verified bigint NOT NULL DEFAULT 0,
    recent_coverage float8 NOT NULL DEFAULT 0,
    PRIMARY KEY (model, series)
);
COMMENT ON TABLE flood.last_issue IS
    'Where each series'' latest forecast is, its alert and its drift';

CREATE TABLE flood.issued_forecast (
    model text COLLATE "C",
    series text COLLATE "C",
    issued timestamptz,
    lead integer,
    revision integer,
    valid timestamptz NOT NULL,
    valid_local timestamp NOT NULL,
    forecast float8,
    lower_bound float8,
    upper_bound float8,
    threshold float8,
    exceedance_probability float8,
    flood_probability float8,
    last_observed timestamptz,
    last_value float8,
    weather_issued_at timestamptz,
    archived_at timestamptz NOT NULL,
    version integer NOT NULL,
    quantity integer NOT NULL,
    on_wall boolean NOT NULL,
    status text NOT NULL,
    PRIMARY KEY (model, series, issued, lead, revision)
);
-- The conditions are always true. They keep the planner from taking these indexes, for being
-- smaller than the key, in queries that do not filter on their times.
CREATE INDEX ON flood.issued_forecast (model, series, valid) WHERE valid IS NOT NULL;
CREATE INDEX ON flood.issued_forecast (model, series, valid_local) WHERE valid_local IS NOT NULL;
COMMENT ON TABLE flood.issued_forecast IS 'Each lead of each forecast; a row never changes';

CREATE TABLE flood.issued_risk (
    model text COLLATE "C",
    series text COLLATE "C",
    issued timestamptz,
    revision integer,
    level text COLLATE "C",
    threshold float8,
    alert_probability float8 NOT NULL,
    probability float8,
    first_crossing timestamptz,
    peak float8,
    peak_at timestamptz,
    on_wall boolean NOT NULL,
    PRIMARY KEY (model, series, issued, revision, level)
);
COMMENT ON TABLE flood.issued_risk IS 'Each level of each forecast; a row never changes';

CREATE TABLE flood.observation (
    model text COLLATE "C",
    series text COLLATE "C",
    observed timestamptz,
    quantity integer,
    value float8 NOT NULL,
    PRIMARY KEY (model, series, observed, quantity)
);
COMMENT ON TABLE flood.observation IS 'A copy of the target, for roles that cannot read its source';

CREATE TABLE flood.alert (
    model text COLLATE "C",
    id bigint,
    series text COLLATE "C" NOT NULL,
    level text COLLATE "C",
    previous_level text COLLATE "C",
    threshold float8,
    probability float8,
    last_value float8,
    issued timestamptz NOT NULL,
    revision integer NOT NULL,
    on_wall boolean NOT NULL,
    logged_at timestamptz NOT NULL,
    PRIMARY KEY (model, id)
);
COMMENT ON TABLE flood.alert IS 'Each change of a series'' alert level; no level means no alert';

-- Subqueries rather than joins: they cost nothing unless selected, and need no statistics.
CREATE VIEW flood.paired_forecast AS
SELECT f.*,
       (SELECT count(*) > 0 FROM flood.issued_forecast later
        WHERE (later.model, later.series, later.issued, later.lead, later.revision)
              = (f.model, f.series, f.issued, 1, f.revision + 1)) AS superseded,
       (SELECT o.value FROM flood.observation o
        WHERE (o.model, o.series, o.observed, o.quantity)
              = (f.model, f.series, f.valid, f.quantity)) AS observed
FROM flood.issued_forecast f;
COMMENT ON VIEW flood.paired_forecast IS 'Each archived forecast with its outcome';

-- flood_issue: archiving the latest forecasts, and the alerts that follow from them.
--
-- The tables grow from nothing faster than their statistics follow, so plans are made anew,
-- and lateral subqueries with LIMIT or OFFSET keep each series' lookups on the indexes.

-- What src/pg/issue.c hands over.
CREATE TYPE flood.new_issue AS (
    series text COLLATE "C", issued timestamptz, last_observed timestamptz, last_value float8,
    weather_issued_at timestamptz, status text, stale_from timestamptz, calm_since timestamptz,
    readings_hash bigint, digest bigint, readings_from timestamptz);
CREATE TYPE flood.new_lead AS (
    series text COLLATE "C", lead integer, valid timestamptz, valid_local timestamp,
    forecast float8, lower_bound float8, upper_bound float8, threshold float8,
    exceedance_probability float8, flood_probability float8);
CREATE TYPE flood.new_risk AS (
    series text COLLATE "C", level text COLLATE "C", threshold float8, alert_probability float8,
    probability float8, first_crossing timestamptz, peak float8, peak_at timestamptz);
CREATE TYPE flood.new_reading AS (series text COLLATE "C", observed timestamptz, value float8);
COMMENT ON TYPE flood.new_issue IS 'One series of a call to flood.archive';
COMMENT ON TYPE flood.new_lead IS 'One lead of a call to flood.archive';
COMMENT ON TYPE flood.new_risk IS 'One level of a call to flood.archive';
COMMENT ON TYPE flood.new_reading IS 'One observation of a call to flood.archive';

-- A level is raised when its chance reaches its alert probability or the river is above it, and
-- held while the chance is half of that. An alert rises at once. It falls only when its level has
-- not been held since calm_since, which moves on with observations alone, or when the level
-- itself has been moved or dropped.
CREATE FUNCTION flood.update_alerts(model_name text, issues flood.new_issue[]) RETURNS integer
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last_id bigint := (SELECT coalesce(max(id), 0) FROM flood.alert WHERE model = model_name);
    logged integer;
BEGIN
    WITH judged AS (
        SELECT i.*, s.revision, s.on_wall, s.alert_level AS previous_level,
               chosen.level, chosen.threshold,
               coalesce(chosen.probability, active.probability) AS probability,
               coalesce(chosen.threshold, active.threshold) AS logged_threshold,
               CASE WHEN chosen.is_held THEN i.issued ELSE least(s.alert_held, i.issued) END AS held
        FROM unnest(issues) i
        CROSS JOIN LATERAL (SELECT * FROM flood.last_issue
                            WHERE model = model_name AND series = i.series LIMIT 1) s
        LEFT JOIN LATERAL (
            SELECT r.*,
                   s.alert_held <= i.calm_since
                   OR r.threshold IS DISTINCT FROM s.alert_threshold AND i.last_observed = i.issued
                       AS may_fall
            FROM flood.issued_risk r
            WHERE (r.model, r.series, r.issued, r.revision, r.level)
                  = (model_name, i.series, i.issued, s.revision, s.alert_level)
            LIMIT 1) active ON true
        LEFT JOIN LATERAL (
            SELECT r.level, r.threshold, r.probability, is_held
            FROM flood.issued_risk r,
                 LATERAL (SELECT r.probability >= r.alert_probability / 2
                                 OR i.last_value > r.threshold) AS chance (is_held)
            WHERE (r.model, r.series, r.issued, r.revision)
                  = (model_name, i.series, i.issued, s.revision)
              AND (r.probability >= r.alert_probability OR i.last_value > r.threshold
                   OR is_held AND r.threshold <= coalesce(active.threshold, s.alert_threshold)
                   OR r.level = active.level AND active.may_fall IS NOT TRUE)
            ORDER BY r.threshold DESC NULLS LAST, r.level DESC LIMIT 1) chosen ON true
    ), remembered AS (
        UPDATE flood.last_issue s
        SET (alert_level, alert_threshold, alert_held) = (j.level, j.threshold, j.held)
        FROM judged j
        WHERE s.model = model_name AND s.series = j.series
          AND coalesce(j.level, j.previous_level) IS NOT NULL
    )
    INSERT INTO flood.alert
    SELECT model_name, last_id + row_number() OVER (ORDER BY series), series, level, previous_level,
           logged_threshold, probability, last_value, issued, revision, on_wall, clock_timestamp()
    FROM judged
    WHERE level IS DISTINCT FROM previous_level;

    GET DIAGNOSTICS logged = ROW_COUNT;
    IF logged > 0 THEN
        PERFORM pg_notify('flood_alert', '');
    END IF;
    RETURN logged;
END
$$;
COMMENT ON FUNCTION flood.update_alerts(text, flood.new_issue[]) IS
    'Starts, changes and ends alerts after new forecasts, and counts those events';

-- A moving average over about 40 forecasts, kept here so that flood.health need not read them.
CREATE FUNCTION flood.update_coverage(model_name text) RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE flood.last_issue s
    SET (verified_to, verified, recent_coverage) = (
        SELECT s.last_observed, s.verified + count(is_covered),
               (s.recent_coverage * least(s.verified, 40) + count(*) FILTER (WHERE is_covered))
               / greatest(least(s.verified, 40) + count(is_covered), 1)
        FROM (SELECT lead, superseded, observed BETWEEN lower_bound AND upper_bound AS is_covered
              FROM flood.paired_forecast f
              WHERE (f.model, f.series) = (s.model, s.series)
                AND f.valid > s.verified_to AND f.valid <= s.last_observed) due
        WHERE lead = 1 AND NOT superseded)
    WHERE s.model = model_name AND s.last_observed <> s.verified_to
$$;
COMMENT ON FUNCTION flood.update_coverage(text) IS
    'Notes whether new observations fell within the bounds that were forecast a step before';

-- Returns how many forecasts were new, how many were revisions, and how many alerts were logged.
CREATE FUNCTION flood.archive(
    model_name text, live_version integer, new_quantity integer, is_on_wall boolean,
    issues flood.new_issue[], leads flood.new_lead[], risks flood.new_risk[],
    readings flood.new_reading[]) RETURNS integer[]
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    real_time timestamptz := clock_timestamp();
    counts integer[];
BEGIN
    -- If the snapshot misses another transaction's issue, ON CONFLICT fails to serialize.
    WITH moved AS (
        INSERT INTO flood.last_issue AS s
        SELECT model_name, i.series, i.issued,
               (SELECT coalesce(max(f.revision), 0) + 1 FROM flood.issued_forecast f
                WHERE (f.model, f.series, f.issued, f.lead) = (model_name, i.series, i.issued, 1)),
               is_on_wall, is_on_wall, new_quantity, i.last_observed, i.stale_from, i.digest,
               i.readings_hash
        FROM unnest(issues) i
        ON CONFLICT (model, series) DO UPDATE
        SET (issued, revision, on_wall, ever_on_wall, quantity, last_observed, stale_from,
             digest, readings_hash)
            = (excluded.issued, excluded.revision, is_on_wall, s.ever_on_wall OR is_on_wall,
               new_quantity, excluded.last_observed, excluded.stale_from, excluded.digest,
               excluded.readings_hash)
        RETURNING series, issued, revision
    ), forecasts AS (
        INSERT INTO flood.issued_forecast
        SELECT model_name, series, moved.issued, lead, revision, valid, valid_local, forecast,
               lower_bound, upper_bound, threshold, exceedance_probability, flood_probability,
               last_observed, last_value, weather_issued_at, real_time, live_version, new_quantity,
               is_on_wall, status
        FROM moved JOIN unnest(issues) i USING (series) JOIN unnest(leads) l USING (series)
    ), levels AS (
        INSERT INTO flood.issued_risk
        SELECT model_name, series, issued, revision, level, threshold, alert_probability,
               probability, first_crossing, peak, peak_at, is_on_wall
        FROM moved JOIN unnest(risks) r USING (series)
    )
    SELECT ARRAY[count(*) FILTER (WHERE revision = 1), count(*) FILTER (WHERE revision > 1)]
    INTO counts FROM moved;

    DELETE FROM flood.observation WHERE ctid = ANY (ARRAY(
        SELECT replaced.ctid
        FROM unnest(issues) i,
             LATERAL (SELECT ctid FROM flood.observation
                      WHERE (model, series, quantity) = (model_name, i.series, new_quantity)
                        AND observed >= i.readings_from OFFSET 0) replaced));
    INSERT INTO flood.observation
    SELECT model_name, series, observed, new_quantity, value FROM unnest(readings);

    PERFORM flood.update_coverage(model_name);
    RETURN counts || flood.update_alerts(model_name, issues);
END
$$;
COMMENT ON FUNCTION flood.archive(
    text, integer, integer, boolean, flood.new_issue[], flood.new_lead[], flood.new_risk[],
    flood.new_reading[]) IS 'Stores the new forecasts of some series';

-- Counts back from the newest issue, so that an outage or a replay of old years loses nothing
-- early, but never from the future, where a mistyped date would put it.
CREATE FUNCTION flood.apply_retention(model_name text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_custom_plan SET timezone = 'UTC' AS $$
DECLARE
    expired record;
BEGIN
    FOR expired IN
        SELECT s.series,
               least(least(max(s.issued) OVER (), now()) - m.retention, s.issued) AS before
        FROM flood.model m JOIN flood.last_issue s USING (model)
        WHERE m.model = model_name AND m.retention IS NOT NULL
    LOOP
        DELETE FROM flood.issued_forecast
        WHERE model = model_name AND series = expired.series AND issued < expired.before;
        DELETE FROM flood.issued_risk
        WHERE model = model_name AND series = expired.series AND issued < expired.before;
        DELETE FROM flood.observation
        WHERE model = model_name AND series = expired.series AND observed < expired.before;
    END LOOP;
END
$$;
COMMENT ON FUNCTION flood.apply_retention(text) IS
    'Deletes forecasts past a model''s retention, except the latest of each series';

CREATE FUNCTION @extschema@.flood_issue(
    INOUT model text, OUT version integer, OUT issued integer, OUT revised integer,
    OUT alerts integer)
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_issue';
COMMENT ON FUNCTION @extschema@.flood_issue(text) IS
    'Archives the latest forecast of each series if it is new, and logs alerts';

-- Jobs in pg_cron. Table flood.job says what is wanted; src/pg/schedule.c makes pg_cron follow.

CREATE TABLE flood.job (
    model text COLLATE "C",
    task text COLLATE "C" CHECK (task IN ('issue', 'retrain')),
    schedule text NOT NULL,
    role flood.role NOT NULL,
    PRIMARY KEY (model, task)
);
COMMENT ON TABLE flood.job IS 'What flood_schedule was told';

-- pg_cron 1.4 cuts a name at 63 bytes, and all databases share its names.
CREATE FUNCTION flood.job_name(model_name text, task text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('flood_%s %s', task, left(encode(
        sha256(convert_to(format('%I.%I', current_database(), model_name), getdatabaseencoding())),
        'hex'), 32))
$$;
COMMENT ON FUNCTION flood.job_name(text, text) IS 'The name of a job in cron.job';

CREATE FUNCTION flood.can_run_jobs(flood.role) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_roles
                   WHERE rolname = $1::text AND rolcanlogin
                     AND has_database_privilege(oid, current_database(), 'CONNECT'))
$$;
COMMENT ON FUNCTION flood.can_run_jobs(flood.role) IS 'Whether pg_cron can connect as a role';

-- A group cannot log in, so the jobs of its model run as the member who schedules them.
CREATE FUNCTION flood.put_jobs(model_name text, issue text, retrain text, caller flood.role)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model_owner flood.role := (SELECT owner FROM flood.model WHERE model = model_name);
    runner flood.role := CASE WHEN flood.can_run_jobs(model_owner) THEN model_owner ELSE caller END;
BEGIN
    IF NOT flood.can_run_jobs(runner) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('role "%s" cannot log in to this database to run jobs', runner),
            HINT = 'Give it LOGIN and CONNECT, or call flood_schedule as a member that has them.';
    END IF;
    INSERT INTO flood.job
    SELECT model_name, task, schedule, runner
    FROM (VALUES ('issue', issue), ('retrain', retrain)) AS given (task, schedule)
    WHERE schedule IS NOT NULL
    ON CONFLICT (model, task) DO UPDATE SET schedule = excluded.schedule;
    UPDATE flood.job SET role = runner WHERE model = model_name;
    IF NOT FOUND THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'a schedule is needed for issue or for retrain',
            HINT = 'For example, issue => ''15 * * * *'' issues a quarter past every hour.';
    END IF;
    DELETE FROM flood.job WHERE model = model_name AND schedule = '';
END
$$;
COMMENT ON FUNCTION flood.put_jobs(text, text, text, flood.role) IS
    'Stores a model''s schedules: NULL keeps one, and empty text removes it';

-- pg_cron's background workers pass a command on without converting it from their own encoding.
CREATE FUNCTION flood.job_argument(model_name text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN EXISTS (SELECT FROM pg_database
                             WHERE datname = current_setting('cron.database_name', true)
                               AND pg_encoding_to_char(encoding) = here)
                THEN quote_literal(model_name)
                ELSE format('pg_catalog.convert_from(%L, %L)', convert_to(model_name, here), here)
           END
    FROM getdatabaseencoding() AS here
$$;
COMMENT ON FUNCTION flood.job_argument(text) IS 'A model''s name as SQL for a job''s command';

CREATE FUNCTION flood.job_statements(model_name text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat(
        format('SELECT cron.unschedule(jobid) FROM cron.job WHERE jobname IN (%L, %L);',
               flood.job_name(model_name, 'issue'), flood.job_name(model_name, 'retrain')),
        string_agg(format('SELECT cron.schedule_in_database(%L, %L, %L, %L, %L);',
                          flood.job_name(model, task), schedule,
                          format('SELECT %s.%I(%s)', extnamespace::regnamespace, 'flood_' || task,
                                 flood.job_argument(model)),
                          current_database(), role), '' ORDER BY task),
        'SELECT ''done''::text')
    FROM flood.job, pg_extension
    WHERE model = model_name AND flood.can_run_jobs(role) AND extname = 'pg_flood'
$$;
COMMENT ON FUNCTION flood.job_statements(text) IS
    'SQL for pg_cron''s database that replaces a model''s jobs there';

-- "runs" is NULL if pg_cron could not be asked. A job's error may quote the owner's query.
CREATE FUNCTION flood.find_job_state(model_name text, task_name text, runs jsonb, is_owner boolean)
    RETURNS jsonb LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN runs IS NULL THEN '{"state": "unknown"}'
                WHEN run IS NULL THEN '{"state": "missing"}'
                WHEN is_owner THEN run
                ELSE run - 'error' END
    FROM flood.job, jsonb_extract_path(runs, flood.job_name(model, task) || role::text) AS run
    WHERE model = model_name AND task = task_name
$$;
COMMENT ON FUNCTION flood.find_job_state(text, text, jsonb, boolean) IS
    'The work of flood.job_state';

CREATE FUNCTION flood.job_state(model text, task text) RETURNS jsonb
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'flood_job_state';
COMMENT ON FUNCTION flood.job_state(text, text) IS 'What pg_cron says of a job''s last run';

CREATE VIEW flood.jobs WITH (security_barrier) AS
SELECT j.model, j.task, j.schedule, NULLIF(j.role::text, '') AS role, run.state, run.last_run_at,
       run.error
FROM (SELECT j.* FROM flood.visible_model m JOIN flood.job j USING (model) OFFSET 0) j,
     pg_catalog.jsonb_to_record(flood.job_state(j.model, j.task))
         AS run (state text, last_run_at timestamptz, error text);
COMMENT ON VIEW flood.jobs IS 'Each scheduled job and its last run; only the owner sees the error';

CREATE FUNCTION @extschema@.flood_schedule(
    model text, issue text DEFAULT NULL, retrain text DEFAULT NULL) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_schedule';
COMMENT ON FUNCTION @extschema@.flood_schedule(text, text, text) IS
    'Has pg_cron call flood_issue and flood_retrain as the owner, on two cron schedules';

CREATE FUNCTION @extschema@.flood_unschedule(model text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_unschedule';
COMMENT ON FUNCTION @extschema@.flood_unschedule(text) IS 'Removes a model''s jobs';

CREATE FUNCTION flood.watch_commit() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flood_watch_commit';
COMMENT ON FUNCTION flood.watch_commit() IS
    'Removes this database''s jobs from pg_cron if the extension is gone at commit';

-- A trigger that is being dropped fires only before the command. It fires for anyone's drop of
-- anything, so it must not fail, even once the library has been uninstalled.
CREATE FUNCTION flood.before_drop() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM flood.watch_commit();
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'pg_flood could not check its jobs: %', SQLERRM;
END
$$;
COMMENT ON FUNCTION flood.before_drop() IS 'Sees to it that no job outlives the extension';

CREATE EVENT TRIGGER flood_before_drop ON ddl_command_start
    WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED') EXECUTE FUNCTION flood.before_drop();
COMMENT ON EVENT TRIGGER flood_before_drop IS 'Removes pg_flood''s jobs when it is dropped';

-- Views of the archive, for dashboards. Each starts from flood.last_issue, which has one row a
-- series, and goes from there into an index, so its cost follows its result and not the archive.

-- Has no SET clause, and so is inlined.
CREATE FUNCTION flood.moment(stored timestamptz, on_wall boolean) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN CASE WHEN on_wall THEN (stored AT TIME ZONE 'UTC')::timestamptz ELSE stored END;
COMMENT ON FUNCTION flood.moment(timestamptz, boolean) IS
    'A time from the archive, with wall time read in the session''s time zone';

-- Whether a gauge is late must not depend on who asks, so the zone is that of the model's query.
CREATE FUNCTION flood.present(time_zone text, on_wall boolean) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN CASE WHEN on_wall THEN now() AT TIME ZONE coalesce(time_zone, 'UTC') AT TIME ZONE 'UTC'
                ELSE now() END;
COMMENT ON FUNCTION flood.present(text, boolean) IS 'The present, as the archive would store it';

CREATE VIEW flood.visible_series AS
SELECT s.*, s.stale_from <= flood.present(m.time_zone, s.on_wall) AS is_stale,
       s.ever_on_wall AND pg_catalog.current_setting('TimeZone') NOT IN ('UTC', 'Etc/UTC', 'GMT')
           AS is_shifted
FROM flood.visible_model m
JOIN flood.last_issue s USING (model);
COMMENT ON VIEW flood.visible_series IS 'The issued series that the current user may see';

-- A series takes one branch. In the first, a filter on issued_at or valid_at reaches an index.
--
-- The ranges are always true. The planner prices each lookup in flood.paired_forecast as a read
-- from disk, and would spend longer on JIT than on a gauge's whole history. It takes bounds that it
-- cannot see to keep few rows.
CREATE VIEW flood.visible_forecast AS
SELECT f.*, NULLIF(s.series, '') AS series_name, f.issued AS issued_at, f.valid AS valid_at
FROM flood.visible_series s JOIN flood.paired_forecast f USING (model, series)
WHERE NOT s.is_shifted
  AND f.archived_at BETWEEN (SELECT timestamptz '-infinity') AND (SELECT timestamptz 'infinity')
UNION ALL
SELECT f.*, NULLIF(s.series, ''), flood.moment(f.issued, f.on_wall),
       flood.moment(f.valid, f.on_wall)
FROM flood.visible_series s JOIN flood.paired_forecast f USING (model, series)
WHERE s.is_shifted
  AND f.valid_local BETWEEN (SELECT timestamp '-infinity') AND (SELECT timestamp 'infinity');
COMMENT ON VIEW flood.visible_forecast IS 'The archived forecasts that the current user may see';

CREATE VIEW flood.forecasts WITH (security_barrier) AS
SELECT f.model, f.series_name AS series, f.issued_at, f.valid_at, f.valid_local, f.lead, f.forecast,
       f.lower_bound, f.upper_bound, f.threshold, f.exceedance_probability, f.flood_probability,
       flood.moment(f.last_observed, f.on_wall) AS last_observed_at, f.last_value, f.status,
       f.version, f.weather_issued_at, f.archived_at, f.revision, f.superseded, f.observed
FROM flood.visible_forecast f;
COMMENT ON VIEW flood.forecasts IS 'Everything that was issued, with what was later observed';

-- Here and in flood.risk, the planner takes a range of one revision to be narrow, where an equality
-- keeps every row. So an archive that has outgrown its statistics does not set off JIT.
CREATE VIEW flood.latest WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, flood.moment(s.issued, s.on_wall) AS issued_at,
       flood.moment(f.valid, f.on_wall) AS valid_at, f.valid_local, f.lead, f.forecast,
       f.lower_bound, f.upper_bound, f.threshold, f.exceedance_probability, f.flood_probability,
       flood.moment(f.last_observed, f.on_wall) AS last_observed_at, f.last_value,
       CASE WHEN f.status NOT LIKE '%stale target%' AND s.is_stale
            THEN concat_ws(', ', 'stale target', NULLIF(f.status, 'ok'))
            ELSE f.status END AS status,
       f.version, f.weather_issued_at, f.archived_at, f.revision
FROM flood.visible_series s,
     LATERAL (SELECT * FROM flood.issued_forecast f
              WHERE (f.model, f.series, f.issued) = (s.model, s.series, s.issued)
                AND f.revision BETWEEN s.revision AND s.revision OFFSET 0) f;
COMMENT ON VIEW flood.latest IS 'The forecast that was last issued for each series';

CREATE VIEW flood.risk WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, r.level, r.threshold, r.probability,
       flood.moment(r.first_crossing, s.on_wall) AS first_crossing, r.peak,
       flood.moment(r.peak_at, s.on_wall) AS peak_at,
       r.level IS NOT DISTINCT FROM s.alert_level AS alerting,
       flood.moment(s.issued, s.on_wall) AS issued_at,
       flood.moment(s.last_observed, s.on_wall) AS last_observed_at
FROM flood.visible_series s,
     LATERAL (SELECT * FROM flood.issued_risk r
              WHERE (r.model, r.series, r.issued) = (s.model, s.series, s.issued)
                AND r.revision BETWEEN s.revision AND s.revision OFFSET 0) r;
COMMENT ON VIEW flood.risk IS 'The chance of each level in each series'' latest forecast';

CREATE VIEW flood.risk_history WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, flood.moment(r.issued, r.on_wall) AS issued_at,
       r.revision, r.level, r.threshold, r.alert_probability, r.probability,
       flood.moment(r.first_crossing, r.on_wall) AS first_crossing, r.peak,
       flood.moment(r.peak_at, r.on_wall) AS peak_at
FROM flood.visible_series s
JOIN flood.issued_risk r USING (model, series);
COMMENT ON VIEW flood.risk_history IS 'The value and the chance of each level in every forecast';

CREATE VIEW flood.observations WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, flood.moment(o.observed, s.on_wall) AS observed_at,
       o.value
FROM flood.visible_series s
JOIN flood.observation o USING (model, series, quantity);
COMMENT ON VIEW flood.observations IS 'The target, as flood_issue has seen it';

CREATE VIEW flood.alerts WITH (security_barrier) AS
SELECT a.model, a.id, NULLIF(a.series, '') AS series,
       CASE WHEN a.previous_level IS NULL THEN 'start' WHEN a.level IS NULL THEN 'end'
            ELSE 'change' END AS event,
       coalesce(a.level, a.previous_level) AS level, a.previous_level, a.threshold, a.probability,
       a.last_value, flood.moment(a.issued, a.on_wall) AS issued_at, a.revision, a.logged_at
FROM flood.visible_model m
JOIN flood.alert a USING (model);
COMMENT ON VIEW flood.alerts IS 'Each alert that started, changed level or ended; append-only';

CREATE VIEW flood.skill WITH (security_barrier) AS
SELECT s.model, NULLIF(s.series, '') AS series, scores.*
FROM flood.visible_series s, LATERAL (
    SELECT lead, count(*) AS n,
           @extschema@.flood_nse(observed, forecast) AS nse,
           @extschema@.flood_kge(observed, forecast) AS kge,
           sqrt(avg((forecast - observed) ^ 2)) AS rmse,
           avg(abs(forecast - observed)) AS mae,
           avg(forecast - observed) AS bias,
           1 - sum((forecast - observed) ^ 2) / NULLIF(sum((last_value - observed) ^ 2), 0)
               AS persistence_skill,
           avg((observed BETWEEN lower_bound AND upper_bound)::integer::float8) AS coverage,
           sum((observed > threshold)::integer) AS events,
           @extschema@.flood_brier(observed > threshold, exceedance_probability) AS brier,
           flood.moment(min(valid), s.on_wall) AS first_valid_at,
           flood.moment(max(valid), s.on_wall) AS last_valid_at
    FROM (SELECT * FROM flood.paired_forecast
          WHERE (model, series, quantity) = (s.model, s.series, s.quantity) AND NOT superseded
            AND lead BETWEEN (SELECT 1) AND (SELECT 2147483647) -- as in flood.visible_forecast
          OFFSET 0) pairs
    WHERE observed IS NOT NULL AND forecast IS NOT NULL
    GROUP BY lead) scores;
COMMENT ON VIEW flood.skill IS 'Scores of the archived forecasts, by series and lead';

-- One step ahead, errors are nearly independent: 90% bounds that hold fewer than 70% of thirty or
-- more observations are not bad luck.
CREATE VIEW flood.health WITH (security_barrier) AS
WITH troubled_job AS MATERIALIZED (
    SELECT model, bool_or(state <> 'unknown') AS has_failed,
           string_agg(concat_ws(': ', task || ' job ' || state, error), E'\n' ORDER BY task)
               AS problem
    FROM flood.jobs WHERE state IN ('failed', 'missing', 'unknown')
    GROUP BY model
)
SELECT m.model, NULLIF(known.series, '') AS series,
       coalesce(NULLIF(concat_ws(', ', CASE WHEN stale_data THEN 'stale data' END,
                                 CASE WHEN stale_forecast THEN 'stale forecast' END,
                                 CASE WHEN s.issued > present + patience THEN 'future data' END,
                                 CASE WHEN drift THEN 'drift' END,
                                 CASE WHEN attempt.is_rejected THEN 'retraining rejected' END,
                                 CASE WHEN j.has_failed THEN 'failed job'
                                      WHEN NOT j.has_failed THEN 'jobs unknown' END), ''), 'ok')
           AS status,
       stale_data, stale_forecast, drift, coalesce(j.has_failed, false) AS failed_job,
       last_observed_at, issued_at, coverage, j.problem AS job_problem
FROM flood.visible_model m
JOIN flood.model_version v ON (v.model, v.version) = (m.model, m.live_version)
LEFT JOIN troubled_job j ON j.model = m.model
LEFT JOIN LATERAL (
    SELECT new_version IS NULL AND from_version = m.live_version AS is_rejected
    FROM flood.retraining WHERE model = m.model ORDER BY retrained_at DESC LIMIT 1) attempt ON true
CROSS JOIN LATERAL (
    SELECT series FROM flood.version_series WHERE (model, version) = (v.model, v.version)
    UNION SELECT series FROM flood.last_issue WHERE model = m.model) known
LEFT JOIN flood.last_issue s ON (s.model, s.series) = (m.model, known.series)
CROSS JOIN LATERAL (
    SELECT flood.moment(s.last_observed, s.on_wall) AS last_observed_at,
           flood.moment(s.issued, s.on_wall) AS issued_at,
           CASE WHEN s.verified >= 30 THEN s.recent_coverage END AS coverage,
           flood.present(m.time_zone, s.on_wall) AS present,
           greatest(3 * v.time_step, '3 hours') AS patience) facts
CROSS JOIN LATERAL (
    SELECT coalesce(s.last_observed + patience < present, true) AS stale_data,
           coalesce(s.issued + patience < present, true) AS stale_forecast,
           coalesce(coverage < 0.7, false) AS drift) flags;
COMMENT ON VIEW flood.health IS 'Stale data, stale forecasts, drift and failed jobs, by series';

-- Pictures. A stored query brings its own search_path, so the one set here does not reach it.

CREATE FUNCTION @extschema@.flood_plot(
    model text, kind text DEFAULT 'forecast', series text DEFAULT NULL,
    since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL,
    lead integer DEFAULT 1, level text DEFAULT 'flood') RETURNS text
    LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_plot(
    text, text, text, timestamptz, timestamptz, integer, text) IS
    'An SVG picture: forecast, fit, training, skill, reliability, regimes or event';

CREATE FUNCTION @extschema@.flood_report(model text) RETURNS text
    LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.flood_report(text) IS
    'One self-contained HTML page: the current risk, pictures, scores and what the model relies on';

-- Why a model forecasts what it does, and what followed similar situations.

CREATE FUNCTION @extschema@.flood_explain(
    model text, series text DEFAULT NULL, as_of timestamptz DEFAULT NULL)
RETURNS TABLE (
    series text, issued_at timestamptz, lead integer, input text, first_lag integer,
    last_lag integer, delay integer, contribution float8, share float8)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_explain';
COMMENT ON FUNCTION @extschema@.flood_explain(text, text, timestamptz) IS
    'What each column and range of lags contributes: overall or, with as_of, to one forecast';

CREATE FUNCTION @extschema@.flood_analogs(
    model text, series text DEFAULT NULL, as_of timestamptz DEFAULT NULL, count integer DEFAULT 5)
RETURNS TABLE (
    series text, issued_at timestamptz, rank integer, analog_at timestamptz, distance float8,
    observed float8, peak float8, peak_at timestamptz, flooded boolean, followed float8[])
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'flood_analogs';
COMMENT ON FUNCTION @extschema@.flood_analogs(text, text, timestamptz, integer) IS
    'The most similar past situations of each series, from distinct events, and what followed';

-- Training as an aggregate: a forecaster for each group.

CREATE FUNCTION flood.weights_add(internal, record, text) RETURNS internal
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_weights_add';
COMMENT ON FUNCTION flood.weights_add(internal, record, text) IS 'Adds a row to flood_weights';

CREATE FUNCTION flood.weights_add(internal, record, text, jsonb) RETURNS internal
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_weights_add';
COMMENT ON FUNCTION flood.weights_add(internal, record, text, jsonb) IS
    'Adds a row to flood_weights with options';

CREATE FUNCTION flood.weights_final(internal) RETURNS bytea
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'flood_weights_final';
COMMENT ON FUNCTION flood.weights_final(internal) IS 'Trains on the rows of flood_weights';

-- A state of a gigabyte makes the planner sort by group, and a hash aggregate spill all groups but
-- a couple, so that the rows of the others wait on disk.
CREATE AGGREGATE @extschema@.flood_weights(observation record, target text) (
    SFUNC = flood.weights_add, STYPE = internal, SSPACE = 1073741824,
    FINALFUNC = flood.weights_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_weights(record, text) IS
    'The weights of a forecaster trained on the rows of a group';

CREATE AGGREGATE @extschema@.flood_weights(observation record, target text, options jsonb) (
    SFUNC = flood.weights_add, STYPE = internal, SSPACE = 1073741824,
    FINALFUNC = flood.weights_final, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE);
COMMENT ON AGGREGATE @extschema@.flood_weights(record, text, jsonb) IS
    'The weights of a forecaster trained on the rows of a group, with options';

-- Last of all: the rights on schema flood and all in it, and its tables' place in a dump.

DO $$
DECLARE
    statement text;
    relation regclass;
BEGIN
    -- ALTER DEFAULT PRIVILEGES may have handed out rights, so all are taken back first.
    FOR statement IN
        SELECT DISTINCT format(
            'REVOKE ALL ON %s FROM %s', name,
            CASE a.grantee WHEN 0::oid THEN 'PUBLIC'
                           ELSE a.grantee::regrole::text END)
        FROM (SELECT oid::regclass::text, relacl, relowner FROM pg_class
              WHERE relnamespace = 'flood'::regnamespace
              UNION ALL
              SELECT 'SCHEMA flood', nspacl, nspowner FROM pg_namespace
              WHERE nspname = 'flood') AS object (name, acl, owner),
             aclexplode(acl) a
        WHERE a.grantee <> owner
    LOOP
        EXECUTE statement;
    END LOOP;

    FOR relation IN
        SELECT oid FROM pg_class
        WHERE relnamespace = 'flood'::regnamespace
          AND 'security_barrier=true' = ANY (reloptions)
    LOOP
        EXECUTE format('GRANT SELECT ON %s TO PUBLIC', relation);
    END LOOP;

    FOR relation IN
        SELECT oid FROM pg_class
        WHERE relnamespace = 'flood'::regnamespace
          AND relkind IN ('r', 'S')
    LOOP
        PERFORM pg_extension_config_dump(relation, '');
    END LOOP;
END
$$;

GRANT USAGE ON SCHEMA flood TO PUBLIC;

-- Views call them with the reader's rights. None has rights of its own.
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA flood TO PUBLIC;
