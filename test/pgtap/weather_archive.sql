-- Training on simulated weather runs that are twice too wet and lose skill with the lead.
BEGIN;
SELECT plan(8);
SET client_min_messages = error;

CREATE TABLE all_runs AS
SELECT g.day - lead AS issued_at, g.day,
       2 * CASE WHEN abs(hashtext(g.day || ' ' || lead)) % 10 < lead THEN other.rain_mm ELSE g.rain_mm END AS rain_mm
FROM gauge g, generate_series(1, 7) AS lead, gauge other
WHERE other.day = date '2020-07-01' + (g.day - date '2020-07-01' + 100 * lead) % 1461;
CREATE TABLE runs AS TABLE all_runs;

CREATE FUNCTION train_model(model text, weather text) RETURNS float8
RETURN (SELECT nse FROM flood_train(model, 'TABLE gauge', 'flow_m3s', until => '2023-06-30', weather => weather,
                                    known_ahead => CASE WHEN weather IS NOT NULL THEN '{rain_mm}'::text[] END,
                                    options => '{"members": 1, "epochs": 6}'));
CREATE FUNCTION score_model(model text, weather text, OUT squared_error float8, OUT coverage float8,
                            OUT width float8) LANGUAGE sql AS $$
    SELECT avg((forecast - flow_m3s) ^ 2), avg((flow_m3s BETWEEN lower_bound AND upper_bound)::int),
           avg(upper_bound - lower_bound)
    FROM flood_predict(model, since => '2023-07-01', weather => weather) JOIN gauge ON day = valid_at::date
$$;

SELECT train_model('archive', 'TABLE runs') AS archive_nse, train_model('past', NULL) \gset
DELETE FROM runs;
SELECT train_model('no_archive', 'TABLE runs') AS perfect_nse \gset

SELECT cmp_ok(archive.squared_error, '<', past.squared_error, 'biased runs are better than none')
FROM score_model('archive', 'TABLE all_runs') archive, score_model('past', NULL) past;
SELECT cmp_ok(archive.squared_error, '<', 0.5 * other.squared_error, 'their bias is learned')
FROM score_model('archive', 'TABLE all_runs') archive, score_model('no_archive', 'TABLE all_runs') other;
SELECT cmp_ok(coverage, '>', 0.84::float8, 'the intervals cover') FROM score_model('archive', 'TABLE all_runs');
SELECT cmp_ok(:archive_nse::float8, '<', :perfect_nse - 0.1::float8, 'the printed score is that of the runs');
SELECT cmp_ok(run.width, '>', 1.3 * observed.width, 'without an archive, a run gets wider intervals than observed rain')
FROM score_model('no_archive', 'SELECT day - lead AS issued_at, day, rain_mm FROM gauge, generate_series(1, 7) lead') run,
     score_model('no_archive', 'SELECT day, rain_mm FROM gauge') observed;

INSERT INTO runs SELECT * FROM all_runs WHERE issued_at > '2023-07-01';
SELECT squared_error AS initial_error FROM score_model('no_archive', 'TABLE all_runs') \gset
SELECT is(outcome, 'accepted', 'retraining with a year of runs is accepted') FROM flood_retrain('no_archive');
SELECT cmp_ok((flood_describe(flood_export('no_archive')) ->> 'archived_runs')::int, '>', 350, 'it uses them');
SELECT cmp_ok(squared_error, '<', 0.5 * :initial_error::float8, 'it learns their bias')
FROM score_model('no_archive', 'TABLE all_runs');

SELECT * FROM finish();
ROLLBACK;
