"""Data sets of spike trains.

A user's files pass through three steps:

1. The decoder that `own` lists for their format makes a `columns.RawRecording` of each sample.
2. `survey` looks at all of these to find the unit of time and the shape of the sensor. It then
   converts the times to ms and numbers the inputs.
3. `recordings` packs them into batches of `Events`.

The last two steps work on many recordings at once, which `bundles` joins.
The unit and the shape of a public data set are known, so its reader skips the second step.
"""
