# The public data's intents that stand for each starter topic (a model-made mapping).
# Intents that straddle two topics are left out.
banking77:
  lost_card: lost_or_stolen_card
  transfer: transfer_timing transfer_into_account transfer_not_received_by_recipient
  app_problem: passcode_forgotten
  cancellation: terminate_account
  other: >
    age_limit atm_support country_support exchange_rate fiat_currency_support visa_or_mastercard
    change_pin activate_my_card card_acceptance apple_pay_or_google_pay
clinc150:
  lost_card: report_lost_card
  balance: balance rewards_balance
  bill_payment: pay_bill bill_due min_payment
  transfer: transfer
  cancellation: cancel_reservation
  order_status: order_status
  appointment: schedule_meeting
  other: >
    apr book_flight book_hotel calories car_rental carry_on cook_time credit_limit_change
    credit_score direct_deposit directions exchange_rate flight_status gas_type how_busy
    improve_credit_score income insurance interest_rate international_fees international_visa
    jump_start meal_suggestion mpg nutrition_info oil_change_how order_checks pin_change play_music
    plug_type pto_request recipe restaurant_reviews restaurant_suggestion rollover_401k routing
    taxes tire_change tire_pressure traffic travel_alert travel_notification travel_suggestion
    vaccines w2 weather
dstc11-calls:
  lost_card: ReportLostStolenCard
  balance: CheckAccountBalance CheckLoanBalance CheckCreditCardBalance
  bill_payment: PayBill MakeCreditCardPayment PayLoan SetAutoPayment
  transfer: MakeTransfer InternalFundsTransfer ExternalWireTransfer
  address_change: UpdateStreetAddress ChangeAddress
  app_problem: ResetPassword
  cancellation: CancelPlan CloseBankAccount CloseAccount
  appointment: ScheduleAppointment
  other: >
    GetQuote FileClaim ApplyLoan ApplyCreditCard GetBankStatement GetBranchHours OpenAccount
    AskConsumerPriceIndex AddDependent EnrollInPlan RequestProofOfInsurance RemoveDependent
    FindBranch GetPolicyNumber FindAgent ReportAutomobileAccident FindATM OrderCheck
    GetCreditReport GetInvestmentReport GetExchangeRate GetTreasuryBondYield AddUserToAccount
    PurchaseStocks OpenBankingAccount GetCreditCardInfo ChangePin GetLoanInfo GetStockQuote
