-- The join of archived forecasts to their observations.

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
COMMENT ON VIEW flood.paired_forecast IS
    'Each archived forecast with the observation at its valid time';
