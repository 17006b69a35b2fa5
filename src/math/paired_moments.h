/*
 * paired_moments.h
 *		Streaming moments of (observed, forecast) pairs, and the metrics derived from them.
 */
#ifndef FLOOD_PAIRED_MOMENTS_H
#define FLOOD_PAIRED_MOMENTS_H

/* Initialize to zero. Second moments are centered, so a large offset loses no precision. */
typedef struct PairedMoments
{
	double count;
	double observed_mean;
	double forecast_mean;
	double observed_squares;
	double forecast_squares;
	double cross_products;
	double squared_error;
	double absolute_error;
} PairedMoments;

extern void moments_add(PairedMoments *moments, double observed, double forecast);
extern void moments_merge(PairedMoments *total, const PairedMoments *other);

/* These return NaN if the metric is undefined. */
extern double moments_get_nse(const PairedMoments *moments);
extern double moments_get_kge(const PairedMoments *moments);
extern double moments_get_mse(const PairedMoments *moments);
extern double moments_get_rmse(const PairedMoments *moments);
extern double moments_get_mae(const PairedMoments *moments);
extern double moments_get_bias(const PairedMoments *moments);

/* Returns NaN unless denominator > 0, so that an undefined metric is never infinite. */
extern double divide_or_nan(double numerator, double denominator);

#endif
