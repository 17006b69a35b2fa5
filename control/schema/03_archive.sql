-- The private tables that flood_issue fills.
--
-- The local time of a date or timestamp time column is stored as if it were UTC, with on_wall set.
-- Column quantity is a hash of the target, the step and the time zone. It keeps old forecasts from
-- being paired with new observations after a model is trained on a different quantity.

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
    alert_log_spread float8,
    status text,
    data_stale_from timestamptz, -- last_observed plus the staleness timeout, in open steps
    is_alert_below boolean NOT NULL DEFAULT false,
    was_flood_below boolean NOT NULL DEFAULT false, -- in any archived forecast
    PRIMARY KEY (model, series)
);
COMMENT ON TABLE flood.last_issue IS
    'The key of each series'' latest forecast, its alert state and its recent coverage';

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
-- The predicates are always true. They keep the planner from choosing these indexes, which are
-- smaller than the primary key, for queries that do not filter on their time columns.
CREATE INDEX ON flood.issued_forecast (model, series, valid) WHERE valid IS NOT NULL;
CREATE INDEX ON flood.issued_forecast (model, series, valid_local) WHERE valid_local IS NOT NULL;
COMMENT ON TABLE flood.issued_forecast IS 'Each lead of each issued forecast; rows are immutable';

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
    is_below boolean NOT NULL DEFAULT false,
    PRIMARY KEY (model, series, issued, revision, level)
);
COMMENT ON TABLE flood.issued_risk IS 'Each level of each issued forecast; rows are immutable';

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
    status text,
    -- Copied from the forecast, which retention may delete and later thresholds do not describe.
    first_crossing timestamptz,
    peak float8,
    peak_at timestamptz,
    target text,
    severity text, -- as in CAP
    is_observed boolean, -- an observation that is not suspect exceeds the threshold
    is_below boolean NOT NULL DEFAULT false,
    PRIMARY KEY (model, id)
);
COMMENT ON TABLE flood.alert IS
    'Each change of a series'' alert level; a NULL level means no alert';
