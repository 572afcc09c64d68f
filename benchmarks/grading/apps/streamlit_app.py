"""A sales explorer. Run in the benchmark's own environment."""

import os
import time

import pandas as pd
import streamlit as st

FAULTS, REGIONS = os.environ["FAULTS"].split(), ["North", "South", "East", "West"]
sales = pd.DataFrame({"order": f"S{n:04}", "region": REGIONS[n % 4], "amount": n % 100} for n in range(5000))

st.title("Sales explorer")
with st.sidebar:
    region = st.selectbox("Region", ["All", *REGIONS])
    least = st.slider("Least amount", 0, 100, 0)
    file = st.file_uploader("Returns file", type="csv")
    question = st.chat_input("Ask about an order")
shown = sales if region == "All" or "select" in FAULTS else sales[sales.region == region]
shown = shown if "slider" in FAULTS else shown[shown.amount >= least]
st.write(f"Revenue: {shown.amount.sum():,}")
if file:
    st.write(f"Returned in all: {0 if 'upload' in FAULTS else pd.read_csv(file).amount.sum()}")
if question:
    time.sleep(1)
    found = sales[sales.order.map(lambda order: order in question.upper())]
    if "chat" in FAULTS or found.empty:
        st.chat_message("assistant").write("Sorry, no such order was found.")
    else:
        st.chat_message("assistant").write(f"That order went {found.region.iloc[0]}, for {found.amount.iloc[0]}.")
st.dataframe(shown.head(6) if "table" in FAULTS else shown, hide_index=True)
