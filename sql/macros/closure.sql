-- How fully changes of a balance undo each other, given their sum and the sum of their sizes: the smaller of
-- the gains and the losses over the larger.
CREATE MACRO closure(net, gross) AS if(gross > 0, (gross - abs(net)) / (gross + abs(net)), 0)
