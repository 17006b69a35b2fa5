-- A session reads a version's weights once, since their size grows with the number of series.
BEGIN;
SELECT plan(4);

SELECT FROM flood_train('m', 'TABLE gauge', 'flow_m3s',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 32}');
CREATE VIEW weights_reads AS
SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) AS block_count
FROM pg_class WHERE oid = 'flood.model_version'::regclass;

CREATE TABLE before_plot AS TABLE weights_reads;
CREATE TABLE first_plot AS SELECT flood_plot('m', 'skill');
CREATE TABLE after_plot AS TABLE weights_reads;
SELECT cmp_ok((TABLE after_plot), '>', (TABLE before_plot), 'the first plot reads the weights');
SELECT is(flood_plot('m', 'skill'), (TABLE first_plot), 'cached weights give the same plot');
SELECT FROM flood_plot('m') AS forecast, flood_plot('m', 'fit') AS fit;
SELECT is((TABLE weights_reads), (TABLE after_plot), 'later plots read no weights');

SELECT FROM flood_train('m', 'TABLE gauge', 'flow_m3s',
                        options => '{"members": 1, "epochs": 1, "hidden": [], "lookback": 2}');
SELECT isnt(flood_plot('m', 'skill'), (TABLE first_plot),
            'a new version is plotted with its own validation model');

SELECT * FROM finish();
ROLLBACK;
