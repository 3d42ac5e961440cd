<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="53" failures="7" errors="0" time="0.147">
  <testsuite name="cn04" hostname="cn04" timestamp="2025-03-01T12:00:00" tests="2" failures="0" errors="0" skipped="0" time="0.029">
    <testcase classname="cn04.(run)" name="run" time="0.008"><system-out>cn04 succeeded
</system-out></testcase>
    <testcase classname="cn04.base" name="file[same] create" time="0.000"></testcase>
  </testsuite>
  <testsuite name="cn01" hostname="cn01" timestamp="2025-03-01T12:00:00" tests="4" failures="0" errors="0" skipped="0" time="0.049">
    <testcase classname="cn01.(run)" name="run" time="0.008"><system-out>cn01 succeeded
</system-out></testcase>
    <testcase classname="cn01.base" name="file[same] create" time="0.000"></testcase>
    <testcase classname="cn01.base" name="file[/srv/cn01/motd] create" time="0.000"><system-out>- create /srv/cn01/motd
  --- /dev/null
  +++ /srv/cn01/motd
  @@ -0,0 +1 @@
  +hello
</system-out></testcase>
    <testcase classname="cn01.app" name="log[disk] write" time="0.000"><system-out>[warn] The disk is nearly full.
</system-out></testcase>
  </testsuite>
  <testsuite name="cn02" hostname="cn02" timestamp="2025-03-01T12:00:00" tests="4" failures="0" errors="0" skipped="0" time="0.049">
    <testcase classname="cn02.(run)" name="run" time="0.008"><system-out>cn02 succeeded
</system-out></testcase>
    <testcase classname="cn02.base" name="file[same] create" time="0.000"></testcase>
    <testcase classname="cn02.base" name="file[/srv/cn02/motd] create" time="0.000"><system-out>- create /srv/cn02/motd
  --- /dev/null
  +++ /srv/cn02/motd
  @@ -0,0 +1 @@
  +hello
</system-out></testcase>
    <testcase classname="cn02.app" name="log[disk] write" time="0.000"><system-out>[warn] The disk is nearly full.
</system-out></testcase>
  </testsuite>
  <testsuite name="cn03" hostname="cn03" timestamp="2025-03-01T12:00:00" tests="4" failures="0" errors="0" skipped="0" time="0.049">
    <testcase classname="cn03.(run)" name="run" time="0.008"><system-out>cn03 succeeded
</system-out></testcase>
    <testcase classname="cn03.base" name="file[same] create" time="0.000"></testcase>
    <testcase classname="cn03.base" name="file[/srv/cn03/motd] create" time="0.000"><system-out>- create /srv/cn03/motd
  --- /dev/null
  +++ /srv/cn03/motd
  @@ -0,0 +1 @@
  +hello
</system-out></testcase>
    <testcase classname="cn03.app" name="log[disk] write" time="0.000"><system-out>[warn] The disk is nearly full.
</system-out></testcase>
  </testsuite>
  <testsuite name="cn07" hostname="cn07" timestamp="2025-03-01T12:00:00" tests="1" failures="1" errors="0" skipped="0" time="0.005">
    <testcase classname="cn07.(run)" name="run" time="0.000"><failure type="node_down" message="cannot be reached: lookup cn07: no such host">cannot be reached: lookup cn07: no such host
</failure><system-out>cn07 down
</system-out></testcase>
  </testsuite>
  <testsuite name="cn05" hostname="cn05" timestamp="2025-03-01T12:00:00" tests="3" failures="2" errors="0" skipped="0" time="0.037">
    <testcase classname="cn05.(run)" name="run" time="0.008"><system-out>cn05 failed
execute[migrate]: `./migrate` exited 1
1 notification left for the next run; see `converge pending`.
</system-out></testcase>
    <testcase classname="cn05.app" name="app_release[v2] deploy" time="0.000"><failure type="resource_failed" message="execute[migrate]: `./migrate` exited 1">FAILED: execute[migrate]: `./migrate` exited 1
</failure></testcase>
    <testcase classname="cn05.app" name="execute[migrate] run" time="0.000"><failure type="resource_failed" message="`./migrate` exited 1">FAILED: `./migrate` exited 1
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
  <testsuite name="cn09" hostname="cn09" timestamp="2025-03-01T12:00:00" tests="1" failures="1" errors="0" skipped="0" time="0.017">
    <testcase classname="cn09.(run)" name="run" time="0.000"><failure type="node_failed" message="the site has 2 mistakes">site.hcl:4:3: error: Unknown property &#34;mdoe&#34;
  4 |   mdoe = &#34;0644&#34;
    |   ^^^^
  Did you mean &#34;mode&#34;?

site.hcl:12: warning: Nothing is called file[/etc/mtod]

error: No cookbook &#34;ngnix&#34;
  The cookbooks are:
  nginx

the site has 2 mistakes
</failure><system-out>cn09 failed
</system-out></testcase>
  </testsuite>
  <testsuite name="cn06" hostname="cn06" timestamp="2025-03-01T12:00:00" tests="3" failures="2" errors="0" skipped="0" time="0.037">
    <testcase classname="cn06.(run)" name="run" time="0.008"><system-out>cn06 failed
execute[migrate]: `./migrate` exited 1
1 notification left for the next run; see `converge pending`.
</system-out></testcase>
    <testcase classname="cn06.app" name="app_release[v2] deploy" time="0.000"><failure type="resource_failed" message="execute[migrate]: `./migrate` exited 1">FAILED: execute[migrate]: `./migrate` exited 1
</failure></testcase>
    <testcase classname="cn06.app" name="execute[migrate] run" time="0.000"><failure type="resource_failed" message="`./migrate` exited 1">FAILED: `./migrate` exited 1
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
  <testsuite name="cn12" hostname="cn12" timestamp="2025-03-01T12:00:00" tests="1" failures="0" errors="0" skipped="1" time="0.001">
    <testcase classname="cn12.(run)" name="run" time="0.000"><skipped message="the limit on failures, 5, was reached"/><system-out>cn12 skipped
the limit on failures, 5, was reached
</system-out></testcase>
  </testsuite>
  <testsuite name="cn10" hostname="cn10" timestamp="2025-03-01T12:00:00" tests="4" failures="0" errors="0" skipped="0" time="0.042">
    <testcase classname="cn10.(run)" name="run" time="0.008"><system-out>cn10 succeeded
</system-out></testcase>
    <testcase classname="cn10.base" name="file[same] create" time="0.000"></testcase>
    <testcase classname="cn10.base" name="file[/srv/cn10/motd] create" time="0.000"><system-out>- create /srv/cn10/motd
  --- /dev/null
  +++ /srv/cn10/motd
  @@ -0,0 +1 @@
  +hello
</system-out></testcase>
    <testcase classname="cn10.app" name="log[disk] write" time="0.000"><system-out>[warn] The disk is nearly full.
</system-out></testcase>
  </testsuite>
  <testsuite name="cn11" hostname="cn11" timestamp="2025-03-01T12:00:00" tests="4" failures="0" errors="0" skipped="0" time="0.039">
    <testcase classname="cn11.(run)" name="run" time="0.008"><system-out>cn11 succeeded
</system-out></testcase>
    <testcase classname="cn11.base" name="file[same] create" time="0.000"></testcase>
    <testcase classname="cn11.base" name="file[/srv/cn11/motd] create" time="0.000"><system-out>- create /srv/cn11/motd
  --- /dev/null
  +++ /srv/cn11/motd
  @@ -0,0 +1 @@
  +hello
</system-out></testcase>
    <testcase classname="cn11.app" name="log[disk] write" time="0.000"><system-out>[warn] The disk is nearly full.
</system-out></testcase>
  </testsuite>
  <testsuite name="cn08" hostname="cn08" timestamp="2025-03-01T12:00:00" tests="22" failures="1" errors="0" skipped="1" time="0.093">
    <testcase classname="cn08.(run)" name="run" time="0.008"><failure type="node_timed_out" message="timed out after 1m0s, while running execute[build]">timed out after 1m0s, while running execute[build]
</failure><system-out>cn08 timed out
</system-out></testcase>
    <testcase classname="cn08.base" name="file[same] create" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (2)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (3)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (4)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (5)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (6)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (7)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (8)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (9)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (10)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (11)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (12)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (13)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (14)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (15)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (16)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (17)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (18)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (19)" time="0.000"></testcase>
    <testcase classname="cn08.base" name="file[same] create (20)" time="0.000"></testcase>
    <testcase classname="cn08.app" name="execute[build] run" time="0.006"><skipped message="unfinished"/></testcase>
  </testsuite>
</testsuites>
