"""The job on Apache Beam. No other folder imports Beam."""
