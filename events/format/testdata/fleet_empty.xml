<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="1" failures="0" errors="0" time="0.000">
  <testsuite name="(run)" hostname="" timestamp="2025-03-01T12:00:00" tests="1" failures="0" errors="0" skipped="0" time="0.000">
    <testcase classname="localhost.(run)" name="run" time="0.000"><system-out>Run complete in 0s: 0/0 resources updated
</system-out></testcase>
  </testsuite>
</testsuites>
