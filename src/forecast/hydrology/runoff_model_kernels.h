/*
 * runoff_model_kernels.h
 *		SIMD template for the rainfall-runoff simulation, one parameter set per lane.
 */

/* Returns the depth of rain and meltwater that reaches the ground, over three elevation bands. */
SIMD_INLINE Vec
SIMD(update_snow)(const Vec *parameters, Vec *reservoirs, const Forcing *forcing, float step_days)
{
	const Vec zero = {0};
	Vec seasonal_melt_factor =
		vec_max(zero, 1.0F + parameters[RUNOFF_MELT_COSINE] * forcing->season_cosine +
						  parameters[RUNOFF_MELT_SINE] * forcing->season_sine);
	Vec melt_rate = parameters[RUNOFF_MELT_RATE] * seasonal_melt_factor;
	float depth = forcing->rain * step_days;
	Vec water = zero;

	SIMD_UNROLL
	for (int band = 0; band < 3; band++)
	{
		Vec temperature_excess = forcing->temperature - parameters[RUNOFF_FREEZING_POINT] +
								 parameters[RUNOFF_RELIEF] * (float) (1 - band);
		Vec rainfall =
			vec_min(vec_splat(1), vec_max(zero, 0.5F + 2.0F * temperature_excess)) * depth;
		Vec snowpack = reservoirs[RESERVOIR_LOW_SNOW + band] +
					   (depth - rainfall) * parameters[RUNOFF_SNOWFALL_CORRECTION];
		Vec melt =
			vec_min(snowpack, melt_rate * vec_max(zero, temperature_excess -
															parameters[RUNOFF_MELTING_OFFSET]));

		reservoirs[RESERVOIR_LOW_SNOW + band] = snowpack - melt;
		water += rainfall + melt;
	}
	return water * (1.0F / 3);
}

/* Returns the runoff depth, and sets *drainage to the inflow of the slow reservoir. */
SIMD_INLINE Vec
SIMD(update_soil)(const Vec *parameters, Vec *reservoirs, const Forcing *forcing, Vec water,
				  Vec *drainage)
{
	const Vec zero = {0};
	const Vec one = vec_splat(1);
	Vec potential_evaporation =
		parameters[RUNOFF_EVAPORATION] *
		vec_max(zero, 1.0F + parameters[RUNOFF_EVAPORATION_TEMPERATURE] * forcing->temperature +
						  parameters[RUNOFF_EVAPORATION_COSINE] * forcing->season_cosine +
						  parameters[RUNOFF_EVAPORATION_SINE] * forcing->season_sine);

	Vec surface = reservoirs[RESERVOIR_SURFACE] + water - potential_evaporation;
	Vec overflow = vec_max(zero, surface - parameters[RUNOFF_SURFACE_CAPACITY]);
	Vec unmet_evaporation = vec_max(zero, -surface);

	reservoirs[RESERVOIR_SURFACE] = surface - overflow + unmet_evaporation;

	Vec overland_flow = overflow * overflow / (overflow + parameters[RUNOFF_INFILTRATION]);
	Vec infiltration = overflow - overland_flow;
	Vec inverse_capacity = parameters[DERIVED_INVERSE_CAPACITY];

	/* Use the saturation at mid-step, so that a storm saturates the soil within its own step. */
	Vec soil = reservoirs[RESERVOIR_SOIL];
	Vec soil_saturation = vec_min(one, soil + 0.5F * inverse_capacity * infiltration);
	Vec saturated_fraction =
		soil_saturation /
		(soil_saturation + parameters[RUNOFF_SOIL_RETENTION] * (1.0F - soil_saturation));
	Vec saturation_excess = infiltration * saturated_fraction * saturated_fraction;
	Vec drained = vec_min(soil, parameters[RUNOFF_SOIL_DRAINAGE] * inverse_capacity *
									(soil * soil) * (soil * soil));

	soil += (infiltration - saturation_excess -
			 unmet_evaporation * vec_min(one, soil * parameters[RUNOFF_SOIL_STRESS])) *
				inverse_capacity -
			drained;
	reservoirs[RESERVOIR_SOIL] = vec_min(one, vec_max(zero, soil));
	*drainage = drained * parameters[RUNOFF_SOIL_CAPACITY];
	return overland_flow + saturation_excess +
		   vec_max(zero, soil - 1.0F) * parameters[RUNOFF_SOIL_CAPACITY];
}

/* Returns the depth that reaches the channel. Reservoirs drain by implicit Euler, for stability. */
SIMD_INLINE Vec
SIMD(update_groundwater)(const Vec *parameters, Vec *reservoirs, Vec runoff, Vec drainage)
{
	Vec quickflow = runoff * parameters[RUNOFF_QUICKFLOW_FRACTION];
	Vec storage = reservoirs[RESERVOIR_FAST] + (runoff - quickflow);
	Vec recharge = vec_min(storage, parameters[RUNOFF_RECHARGE]);
	Vec fast = storage - recharge;

	reservoirs[RESERVOIR_FAST] =
		fast / (1.0F + parameters[RUNOFF_FAST_RATE] + parameters[RUNOFF_FAST_GROWTH] * fast);
	reservoirs[RESERVOIR_SLOW] =
		(reservoirs[RESERVOIR_SLOW] + drainage + recharge) * parameters[DERIVED_SLOW_RETENTION];
	return quickflow + reservoirs[RESERVOIR_SLOW] * parameters[RUNOFF_SLOW_RATE] +
		   (fast - reservoirs[RESERVOIR_FAST]);
}

/* Returns the depth that passes the gauge. */
SIMD_INLINE Vec
SIMD(route_channels)(const Vec *parameters, Vec *reservoirs, Vec inflow)
{
	Vec delayed = inflow * parameters[RUNOFF_DELAY];
	Vec flow = inflow + reservoirs[RESERVOIR_DELAYED] - delayed;

	reservoirs[RESERVOIR_DELAYED] = delayed;
	SIMD_UNROLL
	for (int channel = RESERVOIR_UPPER_CHANNEL; channel <= RESERVOIR_LOWER_CHANNEL; channel++)
	{
		reservoirs[channel] = (reservoirs[channel] + flow) * parameters[DERIVED_ROUTING_RETENTION];
		flow = reservoirs[channel] * parameters[RUNOFF_ROUTING_RATE];
	}
	return flow;
}

SIMD_INLINE void
SIMD(store_reservoirs)(const RunoffSimulation *simulation, int lane, int step,
					   const Vec *reservoirs, int first, int last)
{
	if (simulation->reservoirs == NULL)
		return;
	SIMD_UNROLL
	for (int i = first; i <= last; i++)
		vec_store_part(simulation->reservoirs +
						   ((size_t) step * RESERVOIR_COUNT + i) * simulation->lane_count + lane,
					   reservoirs[i], simulation->lane_count - lane);
}

/* Loads the parameters and initial reservoir levels, and converts daily rates to rates per step. */
SIMD_INLINE void
SIMD(initialize_lanes)(const RunoffSimulation *simulation, int lane, Vec *parameters,
					   Vec *reservoirs)
{
	const size_t width = (size_t) simulation->lane_count;
	const int lane_count = simulation->lane_count - lane;

	SIMD_UNROLL
	for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
		parameters[i] = vec_load_part(simulation->parameters + i * width + lane, lane_count);
	SIMD_UNROLL
	for (int i = 0; i < RESERVOIR_COUNT; i++)
		reservoirs[i] =
			simulation->initial_reservoirs
				? vec_load_part(simulation->initial_reservoirs + i * width + lane, lane_count)
				: (Vec){0};
	if (simulation->initial_reservoirs == NULL)
	{
		Vec aridity = parameters[RUNOFF_EVAPORATION] * parameters[RUNOFF_EVAPORATION] + 1.0F;

		reservoirs[RESERVOIR_SOIL] = vec_splat(0.5F);
		reservoirs[RESERVOIR_SLOW] =
			vec_min(vec_splat(0.2F), 0.3F / aridity) / parameters[RUNOFF_SLOW_RATE];
	}
	SIMD_UNROLL
	for (size_t i = 0; i < sizeof(daily_rates) / sizeof(*daily_rates); i++)
		parameters[daily_rates[i]] *= simulation->step_days;
	parameters[DERIVED_INVERSE_CAPACITY] = 1.0F / parameters[RUNOFF_SOIL_CAPACITY];
	parameters[DERIVED_SLOW_RETENTION] = 1.0F / (1.0F + parameters[RUNOFF_SLOW_RATE]);
	parameters[DERIVED_ROUTING_RETENTION] = 1.0F / (1.0F + parameters[RUNOFF_ROUTING_RATE]);
}

static void
SIMD(simulate_lanes)(const RunoffSimulation *shared_simulation, int lane)
{
	const RunoffSimulation simulation = *shared_simulation;
	const float steps_per_day = 1 / simulation.step_days;
	Vec parameters[DERIVED_COUNT];
	Vec reservoirs[RESERVOIR_COUNT];
	Vec water = {0};
	Vec runoff = {0};
	Vec drainage = {0};
	Vec inflow = {0};

	SIMD(initialize_lanes)(&simulation, lane, parameters, reservoirs);

	/* Software pipelining: each stage lags its input by one step, so the CPU can overlap them. */
	for (int step = -3; step < simulation.step_count; step++)
	{
		if (step >= 0)
		{
			Vec flow = SIMD(route_channels)(parameters, reservoirs, inflow);

			vec_store_part(simulation.sqrt_flows + (size_t) step * simulation.lane_count + lane,
						   vec_sqrt(vec_max(flow * steps_per_day, (Vec){0})),
						   simulation.lane_count - lane);
			SIMD(store_reservoirs)
			(&simulation, lane, step, reservoirs, RESERVOIR_DELAYED, RESERVOIR_LOWER_CHANNEL);
		}
		if (step + 1 >= 0 && step + 1 < simulation.step_count)
		{
			inflow = SIMD(update_groundwater)(parameters, reservoirs, runoff, drainage);
			SIMD(store_reservoirs)
			(&simulation, lane, step + 1, reservoirs, RESERVOIR_FAST, RESERVOIR_SLOW);
		}
		if (step + 2 >= 0 && step + 2 < simulation.step_count)
		{
			runoff = SIMD(update_soil)(parameters, reservoirs, &simulation.forcing[step + 2], water,
									   &drainage);
			SIMD(store_reservoirs)
			(&simulation, lane, step + 2, reservoirs, RESERVOIR_SURFACE, RESERVOIR_SOIL);
		}
		if (step + 3 < simulation.step_count)
		{
			water = SIMD(update_snow)(parameters, reservoirs, &simulation.forcing[step + 3],
									  simulation.step_days);
			SIMD(store_reservoirs)
			(&simulation, lane, step + 3, reservoirs, RESERVOIR_LOW_SNOW, RESERVOIR_HIGH_SNOW);
		}
	}
}

static void
SIMD(simulate_batch)(const RunoffSimulation *simulation)
{
	for (int lane = 0; lane < simulation->lane_count; lane += VEC_LANES)
		SIMD(simulate_lanes)(simulation, lane);
}
