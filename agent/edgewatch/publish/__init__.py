"""What users see: MQTT topics, metrics, Home Assistant, the page and the report."""
