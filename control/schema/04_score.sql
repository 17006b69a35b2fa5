-- The result type of flood_score and flood_backtest.

CREATE TYPE flood.score AS (
    series text, lead integer, n bigint,
    nse float8, kge float8, rmse float8, mae float8, bias float8, persistence_skill float8,
    crps float8, coverage float8,
    events bigint, brier_skill float8, flood_brier_skill float8, pod float8, far float8, csi float8,
    peak_error float8, peak_timing float8, threshold float8,
    trained_on boolean, observed_weather boolean, period text,
    first_valid_at timestamptz, last_valid_at timestamptz);
COMMENT ON TYPE flood.score IS 'The scores of one series at one lead';
