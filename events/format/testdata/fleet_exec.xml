<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="6" failures="1" errors="0" time="0.023">
  <testsuite name="a3" hostname="a3" timestamp="2025-03-01T12:00:00" tests="2" failures="1" errors="0" skipped="0" time="0.019">
    <testcase classname="a3.(run)" name="run" time="0.000"><system-out>a3 failed
exit status 127
</system-out></testcase>
    <testcase classname="a3.(no recipe)" name="execute[uname -r] run" time="0.000"><failure type="resource_failed" message="exit status 127">FAILED: exit status 127
</failure><system-out>| not found
</system-out></testcase>
  </testsuite>
  <testsuite name="a1" hostname="a1" timestamp="2025-03-01T12:00:00" tests="2" failures="0" errors="0" skipped="0" time="0.022">
    <testcase classname="a1.(run)" name="run" time="0.000"><system-out>a1 succeeded
</system-out></testcase>
    <testcase classname="a1.(no recipe)" name="execute[uname -r] run" time="0.000"><system-out>| 6.1
|
</system-out></testcase>
  </testsuite>
  <testsuite name="a2" hostname="a2" timestamp="2025-03-01T12:00:00" tests="2" failures="0" errors="0" skipped="0" time="0.022">
    <testcase classname="a2.(run)" name="run" time="0.000"><system-out>a2 succeeded
</system-out></testcase>
    <testcase classname="a2.(no recipe)" name="execute[uname -r] run" time="0.000"><system-out>| 6.1
|
</system-out></testcase>
  </testsuite>
</testsuites>
