-- Forecasting as a grantee and as an unprivileged role: SQL runs with its author's privileges.
BEGIN;
SELECT plan(14);

CREATE ROLE reader;
CREATE ROLE unprivileged;
SELECT FROM flood_train('river', 'TABLE gauge', 'flow_m3s', known_ahead => '{rain_mm}',
                        options => '{"members": 1, "epochs": 1}');
SELECT flood_grant('river', 'reader');
CREATE TABLE copy AS TABLE gauge;
GRANT SELECT ON copy TO PUBLIC;
CREATE TABLE owner_forecast AS SELECT * FROM flood_predict('river');
GRANT SELECT ON owner_forecast TO PUBLIC;

CREATE FUNCTION assert_reader(value anyelement) RETURNS anyelement LANGUAGE plpgsql AS $$
BEGIN
    ASSERT current_user = 'reader';
    RETURN value;
END $$;

SET ROLE reader;
SELECT results_eq($$SELECT * FROM flood_predict('river')$$, 'TABLE owner_forecast',
                  'a grantee gets the forecast without a privilege on the source table');
SELECT is(count(nse), 7::bigint, 'a grantee gets the scores without a privilege on the source table')
FROM flood_score('river');
SELECT throws_ok($$SELECT * FROM flood_predict('river', query => 'TABLE gauge')$$, '42501', NULL,
                 'a query passed to flood_predict runs with the caller''s privileges');
SELECT throws_ok($$SELECT * FROM flood_score('river', query => 'TABLE gauge')$$, '42501', NULL,
                 'a query passed to flood_score runs with the caller''s privileges');
SELECT throws_ok($$SELECT * FROM flood_backtest('river')$$, '42501', NULL,
                 'flood_backtest rejects a grantee');
SELECT is(count(probability), (SELECT count(*) FROM copy),
          'window arguments are evaluated as the caller')
FROM (SELECT flood_probability(assert_reader('river'::text), assert_reader(c), assert_reader(2),
                               assert_reader(NULL::float8)) OVER (ORDER BY day) AS probability
      FROM copy c) calls;

SELECT throws_ok('SELECT ' || call, '42703', source || ' lacks one of the model''s input columns',
                 'input names are redacted for a grantee: ' || call)
FROM (VALUES ('query', $$flood_predict('river', query => 'SELECT day, flow_m3s FROM copy')$$),
             ('query', $$flood_score('river', query => 'SELECT day, flow_m3s FROM copy')$$),
             ('weather', $$flood_predict('river', weather => 'SELECT day FROM copy')$$),
             ('observation', $$flood_predict('river', c) OVER (ORDER BY day)
                               FROM (SELECT day, flow_m3s FROM copy) c$$)) AS calls (source, call);

SET ROLE unprivileged;
SELECT throws_ok('SELECT ' || call, '42501', NULL, 'an unprivileged role cannot call ' || call)
FROM unnest(ARRAY[$$flood_predict('river')$$, $$flood_score('river')$$,
                  $$flood_predict('river', c) OVER (ORDER BY day) FROM copy c$$,
                  $$flood_probability('river', c) OVER (ORDER BY day) FROM copy c$$]) AS call;

RESET ROLE;
SELECT * FROM finish();
ROLLBACK;
