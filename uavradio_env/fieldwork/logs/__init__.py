"""From a flight log's table to its valid readings and their positions.

`log.read_log` opens the file as a `table.Table`, whose columns `columns` knows by name. Then
`readings.read_readings` takes these steps, and returns a `flight_log.FlightLog`:

1. `positions`, `heights`, `times` and `joining` give each row a place and a time.
2. `signal_levels` tells readings from placeholders.
3. `transmitters` names each reading's cell, and keeps one operator and one technology.
4. `neighbours` adds the readings of other cells that a row lists.
5. `no_service` adds the fixes at which nothing was heard.

`best_server` later picks the strongest cell at each fix, if the user asks for that.
"""
