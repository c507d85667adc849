"""The nightly, in stages: plan, work, store and report. The first two install packages and write parcels;
the last two hold the right to write, install nothing, and believe no parcel unchecked."""
