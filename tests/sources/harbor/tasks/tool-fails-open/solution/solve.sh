#!/bin/bash
sed -i 's|<script>.*</script>||' /app/page.html
