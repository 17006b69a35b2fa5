-- Comments on the columns of the views, which psql and dashboard tools display.
--
-- A column has the comment of its name, unless an entry such as "view.column" overrides that.

DO $$
DECLARE
    entry record;
BEGIN
    FOR entry IN
        SELECT DISTINCT ON (attrelid, attname) attrelid::regclass AS view_name, attname, comment
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid JOIN (VALUES
    -- Models and versions.
    ('model', 'The name of the model'),
    ('owner', 'The role that owns the model'),
    ('grantee', 'A role that may use the model, or "public"'),
    ('created_at', 'When the model was first trained or imported'),
    ('retention', 'How long archived forecasts are kept; NULL for no limit'),
    ('keep_versions', 'How many retrained versions keep their weights; NULL for no limit'),
    ('query', 'The stored query; NULL for a grantee'),
    ('weather', 'The stored weather query; NULL if there is none, or for a grantee'),
    ('query_settings', 'The settings that the query runs with; NULL for a grantee'),
    ('weather_settings', 'The settings that the weather query runs with; NULL for a grantee'),
    ('version', 'The number of the model version'),
    ('models.version', 'The number of the live version'),
    ('is_live', 'Whether forecasts use this version'),
    ('origin', 'How the version was made: trained, retrained or imported'),
    ('trained_at', 'When the version was stored'),
    ('trained_by', 'The role that stored the version'),
    ('target', 'The column that is forecast'),
    ('horizon', 'The number of steps that a forecast covers'),
    ('time_step', 'The length of one step'),
    ('inputs', 'Each input column with its role and classification; NULL for a grantee'),
    ('series_count', 'The number of series in training'),
    ('row_count', 'The number of rows in training; NULL for an import'),
    ('parameters', 'The number of trained parameters'),
    ('seconds', 'The elapsed time of training, in seconds'),
    ('nse', 'The Nash-Sutcliffe efficiency on held-out rows: 1 is perfect, 0 is as good as the mean'),
    ('skill', 'The skill over persistence on held-out rows: 1 is perfect, 0 is no better'),
    ('until', 'The last time that training was allowed to read; NULL for no limit'),
    ('options', 'The options of training, as JSON; NULL for a grantee'),
    ('weights_bytes', 'The size of the weights, in bytes'),
    ('epoch', 'The pass over the training examples, from 1'),
    ('training_loss', 'The loss on the training examples after the epoch'),
    ('validation_loss', 'The loss on the validation examples after the epoch'),

    -- Retraining.
    ('retrained_at', 'When the retraining finished'),
    ('outcome', 'Whether the result was accepted or rejected'),
    ('from_version', 'The version that retraining started from'),
    ('new_version', 'The resulting version; NULL if it was rejected'),
    ('judged_rows', 'The number of new rows on which the two versions were compared'),
    ('error_ratio', 'The new squared error on those rows, divided by the previous one'),
    ('worse_series', 'The series whose error increased, or whose new rows were anomalous'),

    -- Levels.
    ('series', 'The value of the series column; NULL for a model without one'),
    ('level', 'The name of the level'),
    ('value', 'The threshold, in the units of the target; NULL if the level cannot alert'),
    ('rank', 'The position of the level in its series and direction, from 1 for the mildest'),
    ('direction', 'Whether a value "above" or "below" the threshold counts as exceeding it'),
    ('thresholds.probability', 'The probability of exceedance that raises an alert'),
    ('source', 'Where the threshold comes from: default, value or return period'),
    ('return_period', 'The return period of the threshold, in years; NULL if it was set by value'),
    ('record_years', 'The years of history that the estimate uses'),
    ('reason', 'Why the value is NULL'),
    ('changed_at', 'When the change was made'),
    ('previous_value', 'The threshold before the change; NULL if there was none'),
    ('threshold_changes.value', 'The threshold after the change; NULL if it was removed'),
    ('threshold_changes.version', 'The live version after the change'),

    -- Forecasts.
    ('issued_at', 'The issue time: the last step whose observations the forecast could use'),
    ('valid_at', 'The time that is forecast'),
    ('valid_local', 'The time that is forecast, in the local time of the model'),
    ('lead', 'The steps from the issue time to the valid time'),
    ('forecast', 'The mean of the predictive distribution'),
    ('lower_bound', 'The lower end of the 90% prediction interval'),
    ('upper_bound', 'The upper end of the 90% prediction interval'),
    ('threshold', 'The threshold of the level at the time of issue'),
    ('latest.threshold', 'The threshold of level "flood" at the time of issue'),
    ('forecasts.threshold', 'The threshold of level "flood" at the time of issue'),
    ('exceedance_probability', 'The probability of exceeding the threshold at this lead'),
    ('flood_probability', 'The probability of exceeding the threshold at any lead up to this one'),
    ('last_observed_at', 'The time of the latest observation of the target that was used'),
    ('last_value', 'The latest observation of the target that was used'),
    ('status', '"ok", or the comma-separated conditions that make the forecast less reliable'),
    ('weather_issued_at', 'The issue time of the weather run that was used'),
    ('archived_at', 'When the forecast was stored'),
    ('revision', 'The revision of the issue time, from 1; late or corrected data adds one'),
    ('superseded', 'Whether the issue time has a later revision'),
    ('observed', 'The target that was later observed at the valid time'),
    ('observed_at', 'The time of the observation'),
    ('observations.value', 'The observed target, before quality control'),

    -- Risk and alerts.
    ('probability', 'The probability of exceeding the threshold at any time within the horizon'),
    ('alert_probability', 'The probability of exceedance that raises an alert'),
    ('first_crossing', 'The first valid time by which the probability reaches the alert probability'),
    ('peak', 'The highest mean of the forecast or, for direction "below", the lowest'),
    ('peak_at', 'The valid time of the peak'),
    ('alerting', 'Whether the alert of the series is at this level'),
    ('id', 'The sequence number of the event within the model, in commit order'),
    ('event', 'What happened to the alert: start, change or end'),
    ('alerts.level', 'The level after the event or, for an end, the level that ended'),
    ('alerts.last_value', 'The latest observation of the target, which may be a suspect one'),
    ('previous_level', 'The level before the event; NULL for a start'),
    ('logged_at', 'When the event was logged'),

    -- Scores.
    ('n', 'The number of forecasts that have an observation'),
    ('skill.nse', 'The Nash-Sutcliffe efficiency: 1 is perfect, 0 is as good as the mean'),
    ('kge', 'The Kling-Gupta efficiency: 1 is perfect'),
    ('rmse', 'The root mean square error'),
    ('mae', 'The mean absolute error'),
    ('bias', 'The mean of forecast minus observation'),
    ('persistence_skill', 'One minus the ratio of the squared error to that of persistence'),
    ('coverage', 'The fraction of observations within the 90% prediction interval'),
    ('events', 'The number of observations that exceed level "flood"'),
    ('brier', 'The Brier score of exceedance_probability: 0 is perfect'),
    ('first_valid_at', 'The first valid time that is scored'),
    ('last_valid_at', 'The last valid time that is scored'),

    -- Jobs and health.
    ('task', 'What the job does: issue or retrain'),
    ('schedule', 'The schedule, in the syntax of pg_cron'),
    ('role', 'The role that the job runs as'),
    ('state', 'scheduled, succeeded, failed, paused, missing or unknown'),
    ('last_run_at', 'The time of the last run'),
    ('error', 'The error of the last run; NULL for a grantee'),
    ('health.status', '"ok", or the comma-separated conditions that can make alerts wrong or absent'),
    ('stale_data', 'Whether the latest observation is older than the staleness timeout'),
    ('stale_forecast', 'Whether the latest issue time is older than the staleness timeout'),
    ('drift', 'Whether coverage is below 0.7'),
    ('failed_job', 'Whether a job failed in its last run, or is missing from pg_cron'),
    ('health.coverage', 'The recent coverage of the 90% interval at lead 1; NULL below 30 forecasts'),
    ('job_problem', 'The jobs that failed or whose state is unknown, with their errors'),

    -- Columns that only the private views have.
    ('grantees', 'The roles that may use the model'),
    ('live_version', 'The number of the live version'),
    ('visible_model.changed_at', 'When the thresholds of the model were last resolved'),
    ('is_owner', 'Whether the current user has the privileges of the owner'),
    ('time_zone', 'The TimeZone that the stored query runs with'),
    ('visible_series.series', 'The series; empty for a model without a series column'),
    ('paired_forecast.series', 'The series; empty for a model without a series column'),
    ('visible_forecast.series', 'The series; empty for a model without a series column'),
    ('series_name', 'The series; NULL for a model without a series column'),
    ('issued', 'The issue time, as stored'),
    ('valid', 'The valid time, as stored'),
    ('last_observed', 'The time of the latest target, as stored'),
    ('on_wall', 'Whether the stored times are local times, written as if they were in UTC'),
    ('ever_on_wall', 'Whether any forecast of the series has on_wall set'),
    ('was_flood_below', 'Whether level "flood" had direction "below" in any archived forecast'),
    ('is_shifted', 'Whether stored times need conversion to the time zone of the session'),
    ('quantity', 'A hash of the target, the step and the time zone'),
    ('stale_from', 'The stored time from which the latest forecast is stale'),
    ('is_stale', 'Whether stale_from has passed'),
    ('digest', 'A hash of the latest forecast, to detect a change'),
    ('readings_hash', 'A hash of the recent observations, to detect a correction'),
    ('alert_level', 'The level of the active alert; NULL for none'),
    ('alert_threshold', 'The threshold of that level when the alert was last updated'),
    ('alert_held', 'The last stored issue time at which that level held'),
    ('verified_to', 'The last stored valid time that recent_coverage includes'),
    ('verified', 'The number of forecasts at lead 1 that have been verified'),
    ('recent_coverage', 'The moving average of the coverage at lead 1')
        ) AS comments (key, comment) ON key IN (attname, relname || '.' || attname)
        WHERE relnamespace = 'flood'::regnamespace AND relkind = 'v'
        ORDER BY attrelid, attname, length(key) DESC
    LOOP
        EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', entry.view_name, entry.attname, entry.comment);
    END LOOP;
END
$$;
