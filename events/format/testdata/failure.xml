<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="3" failures="2" errors="0" time="0.007">
  <testsuite name="(run)" hostname="web01" timestamp="2025-03-01T12:00:00" tests="1" failures="0" errors="0" skipped="0" time="0.002">
    <testcase classname="web01.(run)" name="run" time="0.002"><system-out>Run failed after 1.3s: 0/2 resources updated, 2 failed
1 notification left for the next run; see `converge pending`.
Error: execute[migrate]: `./migrate` exited 1
</system-out></testcase>
  </testsuite>
  <testsuite name="app" hostname="web01" timestamp="2025-03-01T12:00:00" tests="2" failures="2" errors="0" skipped="0" time="0.000">
    <testcase classname="web01.app" name="app_release[v2] deploy" time="0.000"><failure type="resource_failed" message="execute[migrate]: `./migrate` exited 1">FAILED: execute[migrate]: `./migrate` exited 1
</failure></testcase>
    <testcase classname="web01.app" name="execute[migrate] run" time="0.000"><failure type="resource_failed" message="`./migrate` exited 1">FAILED: `./migrate` exited 1
  | connecting
  |
  | no database
declared at recipes/app.hcl:8
   8 | execute &#34;migrate&#34; {
   9 |   command = &#34;./migrate&#34;
  10 | }
</failure><system-out>- create /srv/app
</system-out></testcase>
  </testsuite>
</testsuites>
