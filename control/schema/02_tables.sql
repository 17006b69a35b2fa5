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
    changed_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    keep_versions integer -- no default: a model restored from release 0.1.0 has no limit
);
COMMENT ON TABLE flood.model IS 'Each model with its owner, grantees and live version';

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
    weights bytea, -- NULL once flood.expire_versions has deleted them
    holdout_weights bytea,
    is_river boolean NOT NULL DEFAULT true, -- the default is for the rows of release 0.1.0
    PRIMARY KEY (model, version)
);
-- Weights do not compress.
ALTER TABLE flood.model_version
    ALTER weights SET STORAGE EXTERNAL,
    ALTER holdout_weights SET STORAGE EXTERNAL;
COMMENT ON TABLE flood.model_version IS 'Each version; its weights may be deleted but never change';

-- Keyed by version, so that a rollback also restores the query that matches those weights.
CREATE TABLE flood.model_query (
    model text COLLATE "C",
    version integer,
    purpose text COLLATE "C" CHECK (purpose IN ('query', 'weather')),
    owner flood.role NOT NULL,
    query text NOT NULL,
    search_path text NOT NULL,
    time_zone text NOT NULL,
    date_style text NOT NULL,
    settings text[] NOT NULL DEFAULT '{}', -- other settings, each as name=value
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
COMMENT ON TABLE flood.retraining IS
    'Each retraining attempt; new_version is NULL if it was rejected';

-- A rule with neither a value nor a return period records that the default level was dropped.
CREATE TABLE flood.threshold_rule (
    model text COLLATE "C",
    level text COLLATE "C",
    for_one_series boolean,
    series text COLLATE "C",
    value float8,
    return_period float8,
    probability float8 NOT NULL,
    target text NOT NULL,
    is_below boolean NOT NULL DEFAULT false,
    PRIMARY KEY (model, level, for_one_series, series)
);
CREATE INDEX ON flood.threshold_rule (model, series);
COMMENT ON TABLE flood.threshold_rule IS
    'The arguments of each flood_set_threshold call, and the target that they apply to';

CREATE TABLE flood.return_level (
    model text COLLATE "C",
    series text COLLATE "C",
    years float8,
    value float8,
    record_years float8 NOT NULL,
    reason text,
    target text NOT NULL,
    is_below boolean NOT NULL DEFAULT false,
    PRIMARY KEY (model, series, years, target, is_below)
);
COMMENT ON TABLE flood.return_level IS
    'Estimated return levels for the return periods in flood.threshold_rule';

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
    is_below boolean NOT NULL DEFAULT false,
    PRIMARY KEY (model, series, level)
);
COMMENT ON TABLE flood.threshold IS
    'The effective thresholds, maintained by flood.resolve_thresholds';

CREATE TABLE flood.threshold_change (
    model text COLLATE "C",
    series text COLLATE "C",
    level text COLLATE "C",
    changed_at timestamptz,
    version integer NOT NULL,
    previous_value float8,
    value float8,
    source text,
    record_years float8,
    is_below boolean NOT NULL DEFAULT false,
    PRIMARY KEY (model, series, level, changed_at)
);
COMMENT ON TABLE flood.threshold_change IS 'Each change of a value in flood.threshold';

CREATE TABLE flood.job (
    model text COLLATE "C",
    task text COLLATE "C" CHECK (task IN ('issue', 'retrain')),
    schedule text NOT NULL,
    role flood.role NOT NULL,
    PRIMARY KEY (model, task)
);
COMMENT ON TABLE flood.job IS 'The schedules set by flood_schedule';
