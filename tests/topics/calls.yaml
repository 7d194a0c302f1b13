# Model-written calls that the starter model has not learnt from. C is the caller, A the agent.
lost_card:
  - |
    A: Good afternoon, Riverside Credit Union, this is Tom. What can I do for you?
    C: Hi Tom. So, um, we went camping over the weekend and I, I came home and my card's just not in my wallet.
    A: Oh no. Okay, can I get your name and member number?
    C: Sure, it's Denise Porter, seven seven one four zero.
    A: Thanks. I'm going to shut that card off right now so nobody else can use it.
    C: Yeah, please do. I have no idea where I lost it.
    A: And I'll get a replacement in the mail. It takes about a week.
    C: Okay, that's fine. Thank you.
balance:
  - |
    A: Thanks for calling, you're through to Priya.
    C: Yeah, hello. I'm at the store and I, uh, before I buy this I wanted to see how much I've got in checking.
    A: Sure. What are the last four digits of the account?
    C: Nine three three one.
    A: Okay, so as of right now the balance is two hundred and six dollars.
    C: Oh good, that's more than I thought. Thanks a lot.
bill_payment:
  - |
    A: City water department, how can I help?
    C: Hi, yeah, I got a letter saying I'm a bit behind, and I figured I'd just pay it now while I'm thinking of it.
    A: No problem. What's the name on the account?
    C: Alvarez. A L V A R E Z.
    A: I see sixty two dollars due. Do you want to pay all of it?
    C: Yes, the whole bill.
    A: Okay, that payment went through. Anything else?
    C: Nope, that's it.
transfer:
  - |
    A: Hello, Northgate Bank, Sam speaking.
    C: Morning. I've got some money sitting in savings and I need, like, three hundred of it moved over to checking.
    A: I can do that. Can you confirm your date of birth?
    C: June ninth, eighty eight.
    A: Great. So that's three hundred from savings to checking. The transfer's done.
    C: Brilliant, thanks.
address_change:
  - |
    A: Member services, this is Joy.
    C: Hi Joy. So we finally sold the house, and we're, uh, we're in a condo now, and my stuff's still going to the old address.
    A: Let's fix that. What's the new address?
    C: Forty one Birch Lane, unit two.
    A: Got it. I've updated that, so your mail will go there from now on.
    C: Wonderful. Bye now.
app_problem:
  - |
    A: Support, this is Marcus. How are you today?
    C: Well, I've been better. Ever since this morning the thing on my phone just spins when I try to sign in.
    A: Sorry about that. Do you see any error on the screen?
    C: It says something went wrong and then the app shuts.
    A: Okay. Let's delete the app and install it again.
    C: Hang on. Okay. Oh, there we go.
cancellation:
  - |
    A: Thank you for calling Streamline, my name is Beth.
    C: Hi. Um, money's a little tight, and we hardly watch it, so I think I'm going to go ahead and cancel.
    A: I understand. Can I have the email on the account?
    C: It's pat at example dot com.
    A: All right, the subscription is cancelled, and it won't renew next month.
    C: Okay, thanks for making it easy.
complaint:
  - |
    A: Customer care, this is Leo.
    C: Yes, I was in your shop on Saturday, and the young man at the counter was incredibly rude to my mother.
    A: I'm very sorry to hear that.
    C: It's not acceptable, and I want a manager to know about it.
    A: Of course. I apologize. I'll write this up as a complaint and escalate it today.
    C: See that you do.
order_status:
  - |
    A: Hi, you've reached Maple Outfitters.
    C: Hey, so I ordered some boots, like, ten days ago, and, uh, there's been no sign of them.
    A: Let me look. Do you have the order number?
    C: Five five eight, two zero one.
    A: Okay, they shipped on Tuesday and should be delivered tomorrow.
    C: Oh, all right. I'll keep an eye out for the package.
appointment:
  - |
    A: Lakeside Clinic, good morning.
    C: Good morning. My knee's been acting up and I was hoping to get in to see Doctor Shah sometime this week.
    A: Let me see. She has an opening Wednesday at two, or Friday at nine.
    C: Uh, let's book Wednesday.
    A: You're all scheduled. See you then.
    C: Thank you, bye.
other:
  - |
    A: Green Thumb Nursery, this is Al.
    C: Hi, um, my tomato plants have these yellow spots on the leaves. Is that a fungus or what?
    A: Could be blight. How often are you watering them?
    C: Pretty much every evening.
    A: Try mornings, and keep the water off the leaves.
    C: Huh, okay. I'll give that a go.
  - |
    A: Public library, how may I help you?
    C: Hello, do you still do story time for toddlers?
    A: We do. It's upstairs in the children's room, and it's free.
    C: Lovely. And is there somewhere to leave a stroller?
    A: Yes, right by the elevator.
