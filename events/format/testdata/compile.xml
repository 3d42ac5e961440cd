<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="1" failures="1" errors="0" time="0.002">
  <testsuite name="(run)" hostname="web01" timestamp="2025-03-01T12:00:00" tests="1" failures="1" errors="0" skipped="0" time="0.000">
    <testcase classname="web01.(run)" name="run" time="0.000"><failure type="run_failed" message="the site has 2 mistakes">site.hcl:4:3: error: Unknown property &#34;mdoe&#34;
  4 |   mdoe = &#34;0644&#34;
    |   ^^^^
  Did you mean &#34;mode&#34;?

site.hcl:12: warning: Nothing is called file[/etc/mtod]

error: No cookbook &#34;ngnix&#34;
  The cookbooks are:
  nginx

Run failed before any resource ran.
Error: the site has 2 mistakes
</failure></testcase>
  </testsuite>
</testsuites>
