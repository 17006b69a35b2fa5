/*
 * test_plot.c
 *		Tests chart rendering: escaping, ticks, downsampling and gaps.
 */
#include "unit/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "math/random.h"
#include "plot/chart.h"

#define LINE_STYLE ((Style){.shape = SHAPE_LINE, .color = "#123", .width = 1})

/* 2024-01-01, a Monday. */
#define NEW_YEAR_2024 8766

static const char *
escape_text(const char *text, size_t max_characters)
{
	Markup markup = {.runtime = &test_runtime};

	markup_add_text(&markup, text, max_characters);
	return markup.bytes;
}

static void
test_markup_escapes_text(void **state)
{
	assert_string_equal(escape_text("<a b=\"'\">&\\", 99),
						"&lt;a b=&quot;&#39;&quot;&gt;&amp;&#92;");
	assert_string_equal(escape_text("Buzău €🌊", 99), "Buz&#259;u &#8364;&#127754;");
	assert_string_equal(escape_text("a\n\x01\xc2\x85\xef\xbf\xbf", 99),
						"a&#65533;&#65533;&#65533;&#65533;");
	assert_string_equal(escape_text("\xff\xe2\x82z\x80", 99), "&#65533;&#65533;z&#65533;");
	assert_string_equal(escape_text("ăă<ă", 3), "&#259;&#259;&lt;&#8230;");
	assert_string_equal(escape_text("%s%n", 4), "%s%n");
}

static void
test_markup_converts_arbitrary_bytes_to_safe_ascii(void **state)
{
	Random random = random_create(1, 0);

	for (int iteration = 0; iteration < 2000; iteration++)
	{
		char text[12] = {0};

		for (size_t i = 0; i + 1 < sizeof(text); i++)
			text[i] = (char) (1 + random_index(&random, 255));
		for (const char *byte = escape_text(text, 99); *byte != '\0'; byte++)
			assert_true(*byte >= ' ' && *byte <= '~' && strchr("<>\"'\\", *byte) == NULL);
	}
}

static void
assert_ticks(Axis axis, const char *expected)
{
	Markup labels = {.runtime = &test_runtime};

	for (int i = 0; i < axis.tick_count; i++)
		markup_add(&labels, "%s%s%s%s", i > 0 ? "|" : "", axis.ticks[i].label.text,
				   axis.ticks[i].context.text[0] != '\0' ? " " : "", axis.ticks[i].context.text);
	assert_string_equal(labels.bytes, expected);
}

static void
test_axis_chooses_round_number_ticks(void **state)
{
	assert_ticks(axis_create_rounded(AXIS_NUMBERS, 0, 241, 6), "0|50|100|150|200|250");
	assert_ticks(axis_create_rounded(AXIS_NUMBERS, -0.13, 0.21, 5), "-0.2|-0.1|0|0.1|0.2|0.3");
	assert_ticks(axis_create_rounded(AXIS_NUMBERS, 1003.21, 1003.29, 3), "1003.20|1003.25|1003.30");
	assert_ticks(axis_create_rounded(AXIS_NUMBERS, 0, 0, 3), "0|0.5|1.0");
	assert_ticks(axis_create_rounded(AXIS_NUMBERS, 0, 4e12, 3), "0|2e+12|4e+12");
	assert_ticks(axis_create(AXIS_COUNTS, 0.5, 3.5, 12), "1|2|3");
	assert_ticks(axis_create_rounded(AXIS_PERCENTAGES, 0, 1, 3), "0%|50%|100%");
	assert_string_equal(format_probability(0.0099).text, "<1%");
	assert_string_equal(format_probability(0.234).text, "23%");
	assert_string_equal(format_probability(1).text, ">99%");
}

static void
test_axis_chooses_calendar_ticks(void **state)
{
	double day = NEW_YEAR_2024;

	assert_ticks(axis_create(AXIS_DATES, day - 0.3, day + 0.3, 4),
				 "18:00 31 Dec 2023|00:00 1 Jan 2024|06:00");
	assert_ticks(axis_create(AXIS_DATES, day - 10, day + 10, 5), "25 Dec 2023|1 Jan 2024|8 Jan");
	assert_ticks(axis_create(AXIS_DATES, day - 100, day + 200, 5), "Oct 2023|Jan 2024|Apr|Jul");
	assert_ticks(axis_create(AXIS_DATES, -20000, day, 5), "1960|1980|2000|2020");
	assert_near(axis_create(AXIS_DATES, day + 45, day + 130, 5).ticks[0].value, day + 60, 0);
	assert_string_equal(format_date(day + 59, 1).text, "29 Feb 2024");
	assert_string_equal(format_date(day + 7.0 / 24, 1.0 / 24).text, "1 Jan 2024 07:00");
}

static void
test_axis_ticks_are_distinct_for_any_range(void **state)
{
	Random random = random_create(2, 0);

	for (int iteration = 0; iteration < 5000; iteration++)
	{
		bool is_date_axis = iteration % 2 == 1;
		double low =
			(random_uniform(&random) - 0.5) * pow(10, is_date_axis ? 5 : iteration % 61 - 30);
		double high =
			low + pow(10, is_date_axis ? 11 * random_uniform(&random) - 5 : iteration % 67 - 33);
		Axis axis = is_date_axis ? axis_create(AXIS_DATES, low, high, 13)
								 : axis_create_rounded(AXIS_NUMBERS, low, high, 8);

		assert_in_range(axis.tick_count, 2, is_date_axis ? 14 : 10);
		for (int i = 1; i < axis.tick_count; i++)
		{
			assert_true(axis.ticks[i].value > axis.ticks[i - 1].value);
			assert_string_not_equal(axis.ticks[i].label.text, axis.ticks[i - 1].label.text);
		}
	}
}

/* Returns the SVG path data of layer, at one pixel per unit of y. */
static char *
render_path(const Layer *layer)
{
	Markup markup = {.runtime = &test_runtime};

	layer_draw(&markup, layer, &(LinearScale){layer->first_x, layer->last_x, 0, LAYER_COLUMNS},
			   &(LinearScale){0, 1000, 0, 1000});
	return strstr(markup.bytes, " d=\"") + 4;
}

static void
test_layer_downsampling_preserves_peaks(void **state)
{
	enum
	{
		POINT_COUNT = 300000,
		PEAK_COUNT = 100
	};
	Layer *layer = layer_create(&test_runtime, LINE_STYLE, NULL, 0, POINT_COUNT);
	Random random = random_create(3, 0);
	bool is_drawn[2 * PEAK_COUNT] = {false};
	int vertex_count = 0;

	/* Peaks of 900, 901, ..., each with a trough of 0, 1, ... right after it. */
	for (int i = 0; i < POINT_COUNT; i++)
	{
		int peak = i / (POINT_COUNT / PEAK_COUNT);
		int phase = i % (POINT_COUNT / PEAK_COUNT);

		layer_add(layer, i,
				  phase == 1234   ? 900 + peak
				  : phase == 1235 ? peak
								  : 400 + 100 * random_uniform(&random));
	}
	for (char *path = render_path(layer); *path == 'M' || *path == 'L'; vertex_count++)
	{
		double x = strtod(path + 1, &path);
		double y = strtod(path, &path);

		if (y >= 900 || y < PEAK_COUNT)
		{
			int peak = (int) y % PEAK_COUNT;

			assert_near(x, (peak * 3000 + 1234.0) * LAYER_COLUMNS / POINT_COUNT, 0.06);
			is_drawn[2 * peak + (y >= 900)] = true;
		}
	}
	for (int i = 0; i < 2 * PEAK_COUNT; i++)
		assert_true(is_drawn[i]);
	assert_in_range(vertex_count, LAYER_COLUMNS, 2 * LAYER_COLUMNS);
	assert_true(test_runtime_usage.peak_bytes < 200000);
}

static void
test_layer_splits_line_at_gaps(void **state)
{
	static const double values[] = {1, 2, NAN, 3, NAN, NAN, 4, 5};
	Layer *layer = layer_create(&test_runtime, LINE_STYLE, NULL, 0, 8);

	for (int i = 0; i < 8; i++)
		layer_add(layer, i, values[i]);
	assert_string_equal(render_path(layer),
						"M0.0 1.0L100.0 2.0M300.0 3.0m-1 0l1-1 1 1-1 1zM600.0 4.0L700.0 5.0\"/>");
}

static const char *
render_chart_with_level(double max_value, double level)
{
	Chart *chart = chart_create(&test_runtime, AXIS_COUNTS, 0, 1);
	Layer *layer = chart_add_layer(chart, LINE_STYLE, "line");
	Markup markup = {.runtime = &test_runtime};

	chart->heading.title = "title";
	chart_add_layer(chart, LINE_STYLE, "unused");
	layer_add(layer, 0, -max_value);
	layer_add(layer, 1, max_value);
	chart_add_annotation(chart, (Annotation){true, {0, level}, "#456", .text = "the level"});
	chart_draw(&markup, chart);
	assert_non_null(strstr(markup.bytes, ">the level<"));
	assert_null(strstr(markup.bytes, "unused"));
	assert_null(strstr(markup.bytes, "nan"));
	assert_null(strstr(markup.bytes, "inf"));
	return markup.bytes;
}

static void
test_chart_labels_distant_level_without_rescaling(void **state)
{
	assert_non_null(strstr(render_chart_with_level(10, 40), "stroke=\"#456\""));
	assert_null(strstr(render_chart_with_level(10, 4000), "stroke=\"#456\""));
	assert_non_null(strstr(render_chart_with_level(10, 4000), ">10</text>"));
	render_chart_with_level(1.7e308, -1.7e308);
	render_chart_with_level(5e-324, 1.7e308);
	render_chart_with_level(0, 0);
}

/* Draws level 50 and a line that oscillates across it from x = 0 to last_x, of 0 to 100. */
static Annotation
place_level_beside_line(int last_x)
{
	Markup markup = {.runtime = &test_runtime};
	Chart *chart = chart_create(&test_runtime, AXIS_NUMBERS, 0, 100);
	Layer *layer = chart_add_layer(chart, LINE_STYLE, NULL);

	chart->heading.title = "title";
	for (int x = 0; x <= last_x; x++)
		layer_add(layer, x, 100 * (x % 2));
	chart_add_annotation(chart, (Annotation){true, {0, 50}, "#456", .text = "the level"});
	chart_draw(&markup, chart);
	assert_non_null(strstr(markup.bytes, ">the level<"));
	return chart->annotations[0];
}

static void
test_chart_keeps_level_label_off_line(void **state)
{
	Annotation level = place_level_beside_line(50);

	/* The axis starts right of the canvas edge, so x = 50 is beyond the middle of the canvas. */
	assert_true(level.is_placed && level.box.left > CANVAS_WIDTH / 2.0);
	assert_false(place_level_beside_line(100).is_placed);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_markup_escapes_text),
		runtime_test(test_markup_converts_arbitrary_bytes_to_safe_ascii),
		runtime_test(test_axis_chooses_round_number_ticks),
		runtime_test(test_axis_chooses_calendar_ticks),
		runtime_test(test_axis_ticks_are_distinct_for_any_range),
		runtime_test(test_layer_downsampling_preserves_peaks),
		runtime_test(test_layer_splits_line_at_gaps),
		runtime_test(test_chart_keeps_level_label_off_line),
		runtime_test(test_chart_labels_distant_level_without_rescaling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
