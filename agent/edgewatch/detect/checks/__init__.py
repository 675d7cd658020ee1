"""The checks. Each turns a sample's residuals into one symptom for each sensor."""
