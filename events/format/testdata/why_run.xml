<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="4" failures="0" errors="0" time="0.009">
  <testsuite name="(run)" hostname="web01" timestamp="2025-03-01T12:00:00" tests="1" failures="0" errors="0" skipped="0" time="0.002">
    <testcase classname="web01.(run)" name="run" time="0.002"><system-out>Why-run complete in 31ms: 2/3 resources would be updated, 1 unknown
Nothing was changed.
Later resources cannot see the effects of 1 change marked (opaque).
The rest of the prediction takes such changes to change nothing else.
</system-out></testcase>
  </testsuite>
  <testsuite name="app" hostname="web01" timestamp="2025-03-01T12:00:00" tests="3" failures="0" errors="0" skipped="0" time="0.000">
    <testcase classname="web01.app" name="template[/etc/nginx/nginx.conf] create" time="0.000"><system-out>- would update /etc/nginx/nginx.conf
  --- /etc/nginx/nginx.conf
  +++ /etc/nginx/nginx.conf
  @@ -1,3 +1,2 @@
   user www-data;
  --- old
  -workers 2;
  +workers 4;
  \ No newline at end of file
assumption: an earlier command creates /etc/nginx
</system-out></testcase>
    <testcase classname="web01.app" name="bash[build] run" time="0.000"><system-out>- would run the bash script (opaque)
  cd /srv
  make
</system-out></testcase>
    <testcase classname="web01.app" name="file[/srv/version] create" time="0.000"><system-out>- unknown: /srv/app does not exist yet
</system-out></testcase>
  </testsuite>
</testsuites>
