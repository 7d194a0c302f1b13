# Topics for a dental practice. Train a model from them:
#   sylbus train examples/topics.yaml -o dental.sylbus
# Write five to ten phrases for each topic, as callers and staff would say them.
# A call about none of these comes out as `other`.
booking:
  - I'd like to book a check-up
  - do you have any appointments next week
  - can I move my appointment to Thursday
  - I need to schedule a cleaning with the hygienist
  - the earliest opening we have is Monday morning
  - I have to reschedule my visit
emergency:
  - I have a terrible toothache
  - my tooth broke and it really hurts
  - my gums are swollen and bleeding
  - a filling fell out and I'm in a lot of pain
  - how long have you had the pain and the swelling
  - my son knocked out his front tooth
billing:
  - I have a question about my bill
  - does my insurance cover a crown
  - can I set up a payment plan
  - I think I was charged twice
  - your insurance paid half, so you owe the rest of the bill
  - how much does whitening cost
prescription:
  - I need a refill of my prescription
  - the pharmacy never got the antibiotics
  - can the dentist prescribe something stronger
  - which pharmacy should we send the prescription to
  - how often should I take the medication
  - I ran out of the antibiotic pills
